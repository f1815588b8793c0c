/* Adaptation in the lock: when it writes, its wear budget, and how it is undone. */
#include "lock_fixture.h"

static pysv_t *session, *lite_session;

static void boot_adaptive(size_t page_count, nor_part_t part)
{
    boot_blank(session, page_count, part);
    config.adapt = true;
    reboot();
    enroll_owner(0);
}

static pysv_profile_t open_profile(void)
{
    pysv_profile_t profile;
    OK(pysv_store_profile(&lock.store, 0, &profile));
    return profile;
}

static unsigned count_adapted(void)
{
    const pysv_profile_t profile = open_profile();
    return pysv_count_adapted(&profile);
}

/* Plays the owner's phrase, and returns whether that changed the profile. */
static bool play_owner(void)
{
    pysv_profile_t profile = open_profile();
    const uint32_t crc = pysv_get_u32(profile.bytes + profile.size - 4);
    EXPECT_ACCEPTED("owner-4");
    profile = open_profile();
    return pysv_get_u32(profile.bytes + profile.size - 4) != crc;
}

static void test_only_an_accept_adapts_and_only_when_enabled(size_t page_count, nor_part_t part)
{
    boot_adaptive(page_count, part);
    OK(pysv_lock_trigger(&lock, 0, now_ms));
    EXPECT_REJECTED("stranger");
    EQUAL(count_adapted(), 0);
    config.adapt = false;
    reboot();
    CHECK(!play_owner());
    config.adapt = true;
    reboot();
    OK(pysv_lock_trigger(&lock, 0, now_ms));
    CHECK(play_owner());
    CHECK(count_adapted() == 1 && open_profile().takes == 4);
    EXPECT_ACCEPTED("owner-2");
}

static void test_accept_and_reject_cause_the_same_flash_operations_before_the_event(void)
{
    long operation_counts[2];
    for (int is_owner = 0; is_owner < 2; is_owner++) {
        size_t size;
        int16_t *samples = read_file(is_owner ? "owner-4" : "stranger", &size);
        static const int16_t silence[256];
        boot_adaptive(64, nor_parts[2]);
        OK(pysv_lock_trigger(&lock, 0, now_ms));
        play_silence(400);
        const long start_count = nor.operation_count;
        for (size_t i = 0; !pysv_lock_poll(&lock, now_ms, &event); i += 256) {
            pysv_lock_feed(&lock, i + 256 <= size / 2 ? samples + i : silence, 256);
        }
        EQUAL(event.kind, is_owner ? PYSV_EVENT_ACCEPTED : PYSV_EVENT_REJECTED);
        operation_counts[is_owner] = nor.operation_count - start_count;
        poll_lock();
        EQUAL(count_adapted(), is_owner);
        free(samples);
    }
    EQUAL(operation_counts[1], operation_counts[0]);
}

/* The session refuses a recording that the profile already holds, so each addition is removed. */
static bool adapt_and_discard(void)
{
    const bool is_adapted = play_owner();
    pysv_lock_setup_mode(&lock, true);
    OK(pysv_lock_discard_adapted(&lock, 0));
    return is_adapted;
}

static void test_the_wear_budget_holds_across_reboots(void)
{
    unsigned adaptation_count = 0;
    boot_adaptive(64, nor_parts[2]);
    for (int i = 0; i < 20; i++) {
        adaptation_count += adapt_and_discard();
        reboot();
    }
    EQUAL(adaptation_count, 5); /* the burst of 4, and one for 12 attempts */
    now_ms += 12 * HOUR_MS;
    CHECK(adapt_and_discard());
    CHECK(!adapt_and_discard());
}

static void test_a_full_store_keeps_the_profile(void)
{
    boot_adaptive(5, nor_parts[2]);
    CHECK(!play_owner());
    EXPECT_ACCEPTED("owner-4");
}

static void test_takes_are_dropped_and_discarded_in_set_up_mode(void)
{
    boot_adaptive(64, nor_parts[2]);
    CHECK(play_owner());
    EQUAL(pysv_lock_discard_adapted(&lock, 0), PYSV_NEEDS_SETUP);
    EQUAL(pysv_lock_drop_take(&lock, 0, 0), PYSV_NEEDS_SETUP);
    pysv_lock_setup_mode(&lock, true);
    EQUAL(pysv_lock_drop_take(&lock, 0, 4), PYSV_BAD_ARGUMENT);
    EQUAL(pysv_lock_discard_adapted(&lock, 1), PYSV_NO_SUCH_USER);
    OK(pysv_lock_drop_take(&lock, 0, 1));
    CHECK(count_adapted() == 1 && open_profile().takes == 3);
    OK(pysv_lock_discard_adapted(&lock, 0));
    CHECK(count_adapted() == 0 && open_profile().takes == 2);
    EXPECT_ACCEPTED("owner-4");
}

int main(void)
{
    session = lite_session = create_session(&phrase_lite_setup);
    test_only_an_accept_adapts_and_only_when_enabled(64, nor_parts[2]);
    test_only_an_accept_adapts_and_only_when_enabled(3, nor_parts[COUNT(nor_parts) - 1]);
    test_accept_and_reject_cause_the_same_flash_operations_before_the_event();
    test_a_full_store_keeps_the_profile();
    test_takes_are_dropped_and_discarded_in_set_up_mode();
    /* Every attempt must pass the adaptation margin, which phrase-lite's scores barely reach. */
    session = create_session(&phrase_setup);
    test_the_wear_budget_holds_across_reboots();
    free(lite_session);
    return 0;
}
