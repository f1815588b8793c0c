#include "nor.h"
#include "profiles.h"

static nor_t nor;
static pysv_flash_t flash;
static pysv_store_t store;
static profile_blob_t blobs[PYSV_USERS], extra_blob;
static size_t page, unit;

static void mount_store(void)
{
    memset(&store, 0xA5, sizeof store);
    OK(pysv_store_mount(&store, &flash));
}

static void format_store(size_t pages)
{
    flash = nor_init_plain(&nor, pages, page, unit);
    mount_store();
}

static void enroll_user(unsigned user, size_t size)
{
    generate_profile(&blobs[user], size);
    OK(store_blob(&store, user, &blobs[user]));
}

static void test_mounting_a_clean_store_writes_nothing(void)
{
    format_store(32);
    for (unsigned user = 0; user < PYSV_USERS; user++) {
        enroll_user(user, 256 * (user % 5 + 1) - 4 * (user / 5));
    }
    nor.is_read_only = true;
    mount_store();
    EQUAL(pysv_store_users(&store), (1u << PYSV_USERS) - 1);
    for (unsigned user = 0; user < PYSV_USERS; user++) {
        CHECK(store_contains(&store, user, &blobs[user]));
    }
}

static void test_no_flipped_bit_yields_a_changed_or_deleted_profile(void)
{
    format_store(7);
    enroll_user(1, 100);
    enroll_user(0, 100);
    enroll_user(0, 300);
    OK(pysv_store_delete(&store, 1));
    pysv_profile_t profile;
    OK(pysv_store_profile(&store, 0, &profile));
    size_t profile_offset = (size_t)(profile.bytes - flash.bytes);
    nor.is_read_only = true;
    for (size_t offset = 0; offset < profile_offset + blobs[0].size; offset++) {
        bool in_entry = offset < store.journal.end && offset % (unit < 64 ? 64 : unit) < 64 &&
                        flash.bytes[offset / 64 * 64] != 0xFF;
        for (unsigned bit = 0; bit < 8 && (in_entry || offset >= profile_offset); bit++) {
            nor.cells.bytes[offset] ^= (uint8_t)(1 << bit);
            mount_store();
            EQUAL(pysv_store_users(&store), 1);
            CHECK(in_entry ? store_contains(&store, 0, &blobs[0])
                           : pysv_store_profile(&store, 0, &profile) != PYSV_OK);
            nor.cells.bytes[offset] ^= (uint8_t)(1 << bit);
        }
    }
}

static void test_a_full_store_returns_no_room_and_loses_nothing(void)
{
    format_store(8);
    enroll_user(0, 2 * page);
    enroll_user(1, 2 * page);
    generate_profile(&extra_blob, page + 4);
    EQUAL(store_blob(&store, 2, &extra_blob), PYSV_NO_ROOM);
    EQUAL(store_blob(&store, 0, &extra_blob), PYSV_NO_ROOM);
    enroll_user(2, page);
    EQUAL(store_blob(&store, 3, &blobs[2]), PYSV_NO_ROOM);
    OK(pysv_store_set_failures(&store, 3));
    mount_store();
    EQUAL(pysv_store_users(&store), 7);
    for (unsigned user = 0; user < 3; user++) {
        CHECK(store_contains(&store, user, &blobs[user]));
    }
    OK(pysv_store_delete(&store, 1));
    OK(store_blob(&store, 3, &extra_blob));
}

static void test_only_a_valid_profile_is_committed(void)
{
    format_store(8);
    enroll_user(0, 500);
    generate_profile(&extra_blob, 500);
    extra_blob.size -= 4;
    EQUAL(store_blob(&store, 0, &extra_blob), PYSV_DAMAGED);
    EQUAL(pysv_store_commit(&store, 0), PYSV_BAD_ORDER);
    EQUAL(store_blob(&store, PYSV_USERS, &blobs[0]), PYSV_BAD_ARGUMENT);
    EQUAL(pysv_store_delete(&store, PYSV_USERS), PYSV_NO_SUCH_USER);
    CHECK(store_contains(&store, 0, &blobs[0]));
    OK(pysv_store_delete(&store, 0));
    for (size_t offset = store.journal.end; offset < flash.size; offset++) {
        EQUAL(flash.bytes[offset], 0xFF);
    }
}

static void check_even_wear(size_t first_page, size_t end_page, unsigned limit)
{
    unsigned min_count = ~0u, max_count = 0;
    for (size_t i = first_page; i < end_page; i++) {
        min_count = nor.erase_counts[i] < min_count ? nor.erase_counts[i] : min_count;
        max_count = nor.erase_counts[i] > max_count ? nor.erase_counts[i] : max_count;
    }
    CHECK(min_count > 0 && max_count - min_count <= 2 && max_count <= limit);
}

static void test_wear_is_leveled_across_reboots(void)
{
    format_store(32);
    for (unsigned i = 0; i < 140; i++) {
        enroll_user(0, page + 100);
        mount_store();
    }
    check_even_wear(4, 32, 140 * 2 * 2 / 28);
    check_even_wear(0, 4, 140 / 4);
    memset(nor.erase_counts, 0, sizeof nor.erase_counts);
    for (uint16_t i = 0; i < 2048; i++) {
        OK(pysv_store_set_failures(&store, i));
    }
    check_even_wear(0, 4, (unsigned)(2048 * (unit < 64 ? 64 : unit) / page / 4));
}

static void test_the_sequence_number_wraps(void)
{
    format_store(4);
    store.journal.sequence = UINT32_MAX - 20;
    for (uint16_t failures = 1; failures < 40; failures++) {
        OK(pysv_store_set_failures(&store, failures));
        mount_store();
        EQUAL(pysv_store_failures(&store), failures);
    }
    CHECK(store.journal.sequence < 100);
}

static void test_a_worn_out_journal_keeps_its_last_entry(void)
{
    format_store(8);
    enroll_user(0, 200);
    mount_store();
    nor.worn_start = page;
    nor.worn_end = 3 * page;
    for (int i = 0; i < 10; i++) {
        EQUAL(pysv_store_set_failures(&store, 1), PYSV_FLASH_FAILED);
    }
    mount_store();
    CHECK(store_contains(&store, 0, &blobs[0]));
}

static void test_a_failed_erase_of_a_deleted_profile_is_reported(void)
{
    format_store(8);
    enroll_user(0, 200);
    enroll_user(1, 200);
    nor.worn_start = 3 * page;
    nor.worn_end = 4 * page;
    EQUAL(pysv_store_delete(&store, 0), PYSV_FLASH_FAILED);
    mount_store();
    EQUAL(pysv_store_users(&store), 2);
}

static void test_other_data_becomes_an_empty_store(void)
{
    flash = nor_init_plain(&nor, 8, page, unit);
    for (size_t offset = 0; offset < flash.size; offset++) {
        nor.cells.bytes[offset] = (uint8_t)draw_random(256);
    }
    mount_store();
    EQUAL(pysv_store_users(&store), 0);
    enroll_user(0, 200);
}

static void test_an_incompatible_store_is_not_modified(void)
{
    format_store(16);
    enroll_user(0, 200);
    nor.is_read_only = true;
    pysv_flash_t others[] = {flash, flash, flash};
    others[0].size -= page;
    others[1].page = 2048;
    others[2].unit = 16;
    for (size_t i = 0; i < COUNT(others); i++) {
        EQUAL(pysv_store_mount(&store, &others[i]), PYSV_OTHER_FLASH);
        pysv_sink_t sink;
        EQUAL(pysv_store_draft(&store, 200, &sink), PYSV_NO_ROOM);
        EQUAL(pysv_store_set_failures(&store, 0), PYSV_BAD_ORDER);
        EQUAL(pysv_store_users(&store), 0);
    }
    nor.cells.bytes[4] = 3;
    repair_checksum(nor.cells.bytes, 64);
    EQUAL(pysv_store_mount(&store, &flash), PYSV_NEWER_FORMAT);
}

static void test_invalid_flash_is_refused_with_the_cause(void)
{
    format_store(8);
    pysv_flash_t invalid[] = {flash, flash, flash, flash, flash, flash, flash};
    invalid[0].size = 3 * page;
    invalid[1].size--;
    invalid[2].page = 512;
    invalid[3].unit = 2;
    invalid[4].unit = 1024;
    invalid[5].unit = 12;
    invalid[6].erase = NULL;
    for (size_t i = 0; i < COUNT(invalid); i++) {
        EQUAL(pysv_store_mount(&store, &invalid[i]), i < 6 ? PYSV_BAD_FLASH : PYSV_NO_FLASH);
    }
    flash.bytes++;
    EQUAL(pysv_store_mount(&store, &flash), PYSV_BAD_MEMORY);
}

static void test_phrases_share_a_user_and_are_deleted_with_it(void)
{
    format_store(32);
    enroll_user(0, 100);
    EQUAL(flash.bytes[store.journal.newest_offset + 4], 1);
    for (unsigned i = 1; i < PYSV_MAX_PROFILES; i++) {
        generate_profile(&blobs[i], 100);
        OK(store_blob(&store, PYSV_PHRASE_ID(i / 4 * 3, i % 4), &blobs[i]));
    }
    EQUAL(store_blob(&store, 9, &blobs[0]), PYSV_NO_ROOM);
    EQUAL(store_blob(&store, PYSV_PHRASE_ID(0, PYSV_MAX_PHRASES), &blobs[0]), PYSV_BAD_ARGUMENT);
    mount_store();
    EQUAL(pysv_store_users(&store), 1 << 0 | 1 << 3 | 1 << 6);
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        CHECK(store_contains(&store, PYSV_PHRASE_ID(i / 4 * 3, i % 4), &blobs[i]));
    }
    OK(pysv_store_delete(&store, PYSV_PHRASE_ID(6, 0)));
    CHECK(store_contains(&store, PYSV_PHRASE_ID(6, 1), &blobs[9]));
    OK(pysv_store_delete(&store, 6));
    OK(pysv_store_delete(&store, 3));
    EQUAL(pysv_store_delete(&store, PYSV_ANYONE), PYSV_NO_SUCH_USER);
    enroll_user(0, 200); /* a new person under this number inherits no phrase */
    EQUAL(pysv_store_delete(&store, PYSV_PHRASE_ID(0, 1)), PYSV_NO_SUCH_USER);
    EQUAL(pysv_store_users(&store), 1);
    EQUAL(flash.bytes[store.journal.newest_offset + 4], 1); /* release 0.1's format again */
}

static void test_the_sizing_macro_always_leaves_room(nor_part_t part, unsigned user_count)
{
    const size_t max_size = 9000, size = PYSV_STORE_SIZE(user_count, max_size, part.page);
    if (size / part.page > NOR_MAX_PAGES) {
        return;
    }
    flash = nor_init(&nor, size / part.page, part);
    mount_store();
    for (unsigned i = 0; i < 4 * user_count; i++) {
        bool is_largest = i >= 3 * user_count || draw_random(2);
        enroll_user(i % user_count, is_largest ? max_size : MIN_BLOB_SIZE + draw_random(8000));
    }
    mount_store();
    for (unsigned user = 0; user < user_count; user++) {
        CHECK(store_contains(&store, user, &blobs[user]));
    }
}

static void test_an_unreadable_profile_affects_no_other_user(nor_part_t part)
{
    pysv_profile_t profile;
    flash = nor_init(&nor, 6, part);
    mount_store();
    enroll_user(0, 900);
    enroll_user(1, 900);
    OK(pysv_store_profile(&store, 0, &profile));
    nor_set_flags(&nor, (size_t)(profile.bytes - flash.bytes) + 512, part.unit, NOR_FAULTS);
    mount_store();
    EQUAL(pysv_store_profile(&store, 0, &profile), PYSV_DAMAGED);
    OK(pysv_store_set_failures(&store, 1));
    EQUAL(pysv_store_profile(&store, 0, &profile), PYSV_DAMAGED);
    CHECK(store_contains(&store, 1, &blobs[1]));
}

static void test_banks_rotate_when_the_log_is_full(void)
{
    pysv_sink_t sink;
    flash = nor_init_plain(&nor, 3, NOR_MAX_PAGE, 32);
    mount_store();
    enroll_user(4, 3000);
    for (uint16_t i = 1; i <= 6 * 128; i++) {
        OK(pysv_store_set_failures(&store, i));
    }
    check_even_wear(0, 3, 3);
    OK(pysv_store_draft(&store, 100, &sink));
    EQUAL(pysv_store_set_failures(&store, 0), PYSV_BAD_ORDER);
    mount_store();
    CHECK(store_contains(&store, 4, &blobs[4]) && pysv_store_failures(&store) == 6 * 128);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(nor_parts); i++) {
        test_the_sizing_macro_always_leaves_room(nor_parts[i], 1 + (unsigned)i % 3);
        if (nor_parts[i].has_ecc) {
            test_an_unreadable_profile_affects_no_other_user(nor_parts[i]);
        }
    }
    test_the_sizing_macro_always_leaves_room(nor_parts[2], PYSV_USERS);
    test_the_sizing_macro_always_leaves_room((nor_part_t){.page = 65536, .unit = 32}, PYSV_USERS);
    test_banks_rotate_when_the_log_is_full();
    for (page = 1024; page <= 4096; page *= 4) {
        for (unit = 4; unit <= 256; unit *= 64) {
            test_mounting_a_clean_store_writes_nothing();
            test_no_flipped_bit_yields_a_changed_or_deleted_profile();
            test_a_full_store_returns_no_room_and_loses_nothing();
            test_only_a_valid_profile_is_committed();
            test_wear_is_leveled_across_reboots();
            test_the_sequence_number_wraps();
            test_phrases_share_a_user_and_are_deleted_with_it();
            test_a_worn_out_journal_keeps_its_last_entry();
            test_a_failed_erase_of_a_deleted_profile_is_reported();
            test_other_data_becomes_an_empty_store();
            test_an_incompatible_store_is_not_modified();
            test_invalid_flash_is_refused_with_the_cause();
        }
    }
    return 0;
}
