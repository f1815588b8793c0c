/* Boots the stores of release 0.1.0 with a changed `phrase` extractor. Users 2 and 7 are the demo's
 * owner and other speaker. */
#include "lock_fixture.h"

#define STORE_PAGE_COUNT 64

extern const pysv_setup_t phrase_setup;

static const unsigned users[] = {2, 7};
static pysv_t *phrase_session;

/* Each user's profile before and after an uninterrupted migration. */
static profile_blob_t released_blobs[2], migrated_blobs[2];

/* The flash of the boot that is being interrupted. `nor` receives a copy at each cut. */
static nor_t migrating_nor;
static long cut_count, full_boot_interval;

/* Changes one encoder weight and the extractor id. */
static pysv_setup_t create_changed_setup(void)
{
    pysv_setup_t setup = phrase_setup;
    uint8_t *weights = memcpy(malloc(setup.weights_size), setup.weights, setup.weights_size);
    for (size_t offset = 8, size; offset < setup.weights_size;
         offset += 8 + pysv_round_up(size, 4)) {
        size = pysv_get_u32(weights + offset + 4);
        if (!memcmp(weights + offset, "ENCO", 4)) {
            weights[offset + 8 + size / 3] ^= 1;
        } else if (!memcmp(weights + offset, "ID01", 4)) {
            weights[offset + 8] ^= 1;
        }
    }
    repair_checksum(weights, setup.weights_size);
    setup.weights = weights;
    return setup;
}

static void load_store(pysv_t *session, const char *path)
{
    size_t size;
    uint8_t *image = read_file(path, &size);
    boot_blank(session, STORE_PAGE_COUNT, nor_parts[2]);
    memcpy(nor.cells.bytes, image, size);
    free(image);
}

static void save_profile(const pysv_store_t *store, unsigned user, profile_blob_t *blob)
{
    pysv_profile_t profile;
    OK(pysv_store_profile(store, user, &profile));
    CHECK(profile.size <= MAX_BLOB_SIZE);
    memcpy(blob->bytes, profile.bytes, blob->size = profile.size);
}

static void check_owners_are_accepted(void)
{
    EXPECT_ACCEPTED("owner-4");
    EQUAL(event.user, 2);
    EXPECT_ACCEPTED("other-2");
    EQUAL(event.user, 7);
}

static void test_profiles_are_migrated_once(void)
{
    load_store(phrase_session, "phrase-store.bin");
    OK(pysv_store_mount(&lock.store, &config.flash));
    for (size_t i = 0; i < COUNT(users); i++) {
        save_profile(&lock.store, users[i], &released_blobs[i]);
    }
    reboot();
    for (size_t i = 0; i < COUNT(users); i++) {
        save_profile(&lock.store, users[i], &migrated_blobs[i]);
        CHECK(!store_contains(&lock.store, users[i], &released_blobs[i]));
    }
    nor.is_read_only = true;
    reboot();
    nor.is_read_only = false;
    EQUAL(pysv_store_failures(&lock.store), 1);
    check_owners_are_accepted();
}

/* Tears the operation on a copy of the flash, and checks what the next boot finds there. Migration
 * is deterministic and slow, so only every full_boot_interval-th boot repeats it. */
static void check_power_cut(size_t offset, const uint8_t *data, size_t size)
{
    nor_copy(&nor, &migrating_nor);
    nor.operations_until_fault = (long)draw_random(data ? size / nor.part.unit : 1);
    CHECK(data ? !nor_program(&nor, offset, data, size) : !nor_erase(&nor, offset));
    nor_power_up(&nor);
    OK(pysv_store_mount(&lock.store, &config.flash));
    for (size_t i = 0; i < COUNT(users); i++) {
        CHECK(store_contains(&lock.store, users[i], &released_blobs[i]) ||
              store_contains(&lock.store, users[i], &migrated_blobs[i]));
    }
    if (cut_count++ % full_boot_interval == 0) {
        reboot();
        for (size_t i = 0; i < COUNT(users); i++) {
            CHECK(store_contains(&lock.store, users[i], &migrated_blobs[i]));
        }
        check_owners_are_accepted();
    }
}

static bool program_after_cut(void *context, size_t offset, const uint8_t *data, size_t size)
{
    check_power_cut(offset, data, size);
    return nor_program(context, offset, data, size);
}

static bool erase_after_cut(void *context, size_t offset)
{
    check_power_cut(offset, NULL, 0);
    return nor_erase(context, offset);
}

static void test_a_power_cut_at_any_flash_operation_loses_no_user(pysv_t *second_session)
{
    static pysv_lock_t migrating_lock;
    load_store(phrase_session, "phrase-store.bin");
    pysv_lock_config_t migrating_config = config;
    migrating_config.flash = nor_init(&migrating_nor, STORE_PAGE_COUNT, nor.part);
    migrating_config.flash.program = program_after_cut;
    migrating_config.flash.erase = erase_after_cut;
    nor_copy(&migrating_nor, &nor);
    OK(pysv_lock_init(&migrating_lock, second_session, &migrating_config, 0));
    CHECK(cut_count > 100 && !migrating_lock.unusable_users);
    printf("migration: %ld cuts\n", cut_count);
}

static void expect_unusable_user(unsigned user, pysv_status_t status)
{
    CHECK(pysv_lock_poll(&lock, now_ms, &event));
    CHECK(event.kind == PYSV_EVENT_REFUSED && event.user == user);
    EQUAL(event.status, status);
    EQUAL(pysv_lock_trigger(&lock, user, now_ms), status);
}

static void test_a_full_store_is_reported_and_migrates_when_there_is_room(void)
{
    static profile_blob_t filler;
    load_store(phrase_session, "phrase-store.bin");
    OK(pysv_store_mount(&lock.store, &config.flash));
    for (unsigned i = 0; i < 4; i++) { /* 4 x 12 pages, which are all that are free */
        generate_profile(&filler, 12 * 4096);
        OK(store_blob(&lock.store, PYSV_PHRASE_ID(9, i), &filler));
    }
    reboot();
    expect_unusable_user(2, PYSV_NO_ROOM);
    expect_unusable_user(7, PYSV_NO_ROOM);
    expect_unusable_user(9, PYSV_OTHER_METHOD);
    CHECK(store_contains(&lock.store, 2, &released_blobs[0]));
    pysv_lock_setup_mode(&lock, true);
    OK(pysv_lock_delete(&lock, 9));
    EQUAL(lock.unusable_users, 0);
    EXPECT_ACCEPTED("owner-4");
}

static void test_an_installed_released_profile_is_migrated(void)
{
    pysv_sink_t sink;
    boot_blank(phrase_session, STORE_PAGE_COUNT, nor_parts[2]);
    pysv_lock_setup_mode(&lock, true);
    OK(pysv_lock_draft(&lock, released_blobs[0].size, &sink));
    CHECK(sink.write(sink.context, released_blobs[0].bytes, released_blobs[0].size));
    OK(pysv_lock_commit(&lock, 0));
    CHECK(store_contains(&lock.store, 0, &migrated_blobs[0]));
}

/* The other released store holds `phrase-lite` profiles, which a `phrase` session cannot use. */
static void test_unconvertible_profiles_are_reported_and_kept(void)
{
    static profile_blob_t blob;
    load_store(phrase_session, "store.bin");
    nor.is_read_only = true;
    reboot();
    nor.is_read_only = false;
    save_profile(&lock.store, 7, &blob);
    EQUAL(lock.unusable_users, 1 << 2 | 1 << 7);
    begin_enrollment(2, false);
    EXPECT_TAKEN("owner-1");
    EXPECT_TAKEN("owner-2");
    play_clip("owner-3"); /* the report waits until the enrollment has ended */
    CHECK(event_count == 2 && event.kind == PYSV_EVENT_REFUSED && event.user == 7);
    EXPECT_ACCEPTED("owner-4");
    CHECK(store_contains(&lock.store, 7, &blob));
}

/* argv[1], if given, is the full_boot_interval. */
int main(int argc, char **argv)
{
    const pysv_setup_t setup = create_changed_setup();
    phrase_session = create_session(&setup);
    full_boot_interval = argc > 1 ? atol(argv[1]) : 60;
    test_profiles_are_migrated_once();
    pysv_t *second_session = create_session(&setup);
    test_a_power_cut_at_any_flash_operation_loses_no_user(second_session);
    test_a_full_store_is_reported_and_migrates_when_there_is_room();
    test_an_installed_released_profile_is_migrated();
    test_unconvertible_profiles_are_reported_and_kept();
    return 0;
}
