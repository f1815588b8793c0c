/* The whole lock, on real methods and the demo clips. */
#include "lock_fixture.h"

static pysv_t *phrase_session, *speech_session;
static nor_t enrolled; /* the owner as user 3, for phrase_session */

static void boot_enrolled(void)
{
    boot_blank(phrase_session, 128, nor_parts[1]);
    if (!enrolled.size) {
        enroll_owner(3);
        nor_copy(&enrolled, &nor);
    }
    nor_copy(&nor, &enrolled);
    reboot();
}

/* The right phrase with a score below the threshold: no score reaches this calibration. */
static void play_failed_attempt(void)
{
    static const pysv_calibration_t strict = {4, {1 << 30, 1 << 30, 1 << 30, 1 << 30}};
    lock.policy.calibration = &strict;
    play_clip("owner-4");
    lock.policy.calibration = NULL;
    EQUAL(event_count, 1);
}

static void cause_overrun(void)
{
    static const int16_t block[COUNT(ring)];
    pysv_lock_feed(&lock, block, COUNT(block));
}

static void test_a_lockout_persists_across_a_reboot(void)
{
    boot_blank(phrase_session, 64, nor_parts[1]);
    EXPECT_IGNORED("owner-4");
    enroll_owner(0);
    reboot();
    EXPECT_ACCEPTED("owner-4");
    for (int failures = 1; failures <= 5; failures++) {
        play_failed_attempt();
        EQUAL(event.kind, PYSV_EVENT_REJECTED);
        EQUAL(pysv_store_failures(&lock.store), failures);
        EQUAL(event.wait_ms, failures == 5 ? 30000 : 0);
    }
    reboot();
    nor.is_read_only = true;
    EXPECT_REFUSED("owner-4", PYSV_LOCKED_OUT);
    play_failed_attempt();
    EQUAL(event.status, PYSV_LOCKED_OUT);
    EQUAL(pysv_lock_trigger(&lock, 0, now_ms), PYSV_LOCKED_OUT);
    nor.is_read_only = false;
    now_ms += 30000;
    OK(pysv_lock_trigger(&lock, 0, now_ms));
    EXPECT_REJECTED("stranger");
    EQUAL(event.wait_ms, 60000);
    now_ms += 60000;
    EXPECT_ACCEPTED("owner-4");
    EQUAL(pysv_store_failures(&lock.store), 0);
}

static void test_other_words_count_only_after_a_trigger(void)
{
    boot_enrolled();
    nor.is_read_only = true;
    EXPECT_IGNORED("owner-wrong-phrase");
    EXPECT_IGNORED("stranger-speech");
    nor.is_read_only = false;
    OK(pysv_lock_trigger(&lock, 3, now_ms));
    EXPECT_REJECTED("owner-wrong-phrase");
    EXPECT_IGNORED("owner-wrong-phrase");
    EXPECT_ACCEPTED("owner-4");
}

static void test_accept_and_reject_cause_the_same_flash_operations(void)
{
    long operation_counts[2];
    for (int is_owner = 0; is_owner < 2; is_owner++) {
        boot_enrolled();
        OK(pysv_lock_trigger(&lock, 3, now_ms));
        play_clip(is_owner ? "owner-4" : "stranger");
        operation_counts[is_owner] = nor.operation_count;
        nor.operations_until_fault = 0;
        OK(pysv_lock_trigger(&lock, 3, now_ms));
        EXPECT_REFUSED(is_owner ? "owner-4" : "stranger", PYSV_FLASH_FAILED);
        EQUAL(event.user, PYSV_ANYONE);
    }
    EQUAL(operation_counts[0], operation_counts[1]);
}

static void test_set_up_mode_guards_profiles_and_scores(void)
{
    pysv_profile_t profile;
    pysv_sink_t sink;
    boot_enrolled();
    EQUAL(pysv_lock_enroll(&lock, 0, false), PYSV_NEEDS_SETUP);
    EQUAL(pysv_lock_delete(&lock, 3), PYSV_NEEDS_SETUP);
    EQUAL(pysv_lock_profile(&lock, 3, &profile), PYSV_NEEDS_SETUP);
    EQUAL(pysv_lock_draft(&lock, 100, &sink), PYSV_NEEDS_SETUP);
    EQUAL(pysv_lock_commit(&lock, 3), PYSV_NEEDS_SETUP);
    EXPECT_ACCEPTED("owner-4");
    CHECK(event.score_q16 == 0 && event.threshold_q16 == 0);
    pysv_lock_setup_mode(&lock, true);
    EXPECT_ACCEPTED("owner-4");
    CHECK(event.score_q16 > event.threshold_q16);
    begin_enrollment(0, false);
    EXPECT_TAKEN("other-1");
    pysv_lock_setup_mode(&lock, false);
    play_clip("other-2");
    play_clip("other-3");
    EQUAL(pysv_store_users(&lock.store), 1 << 3);
}

static void test_users_are_identified_extended_and_deleted(void)
{
    pysv_profile_t profile;
    boot_enrolled();
    begin_enrollment(9, false);
    EXPECT_TAKEN("other-1");
    EQUAL(pysv_lock_trigger(&lock, 3, now_ms), PYSV_BAD_ORDER);
    EXPECT_TAKEN("other-2");
    EXPECT_ENROLLED("other-3");
    EXPECT_ACCEPTED("other-2");
    EQUAL(event.user, 9);
    EXPECT_ACCEPTED("owner-4");
    EQUAL(event.user, 3);
    OK(pysv_lock_trigger(&lock, 9, now_ms));
    EXPECT_REJECTED("owner-4");
    begin_enrollment(3, true);
    EXPECT_ENROLLED("owner-4");
    OK(pysv_lock_profile(&lock, 3, &profile));
    EQUAL(profile.takes, 4);
    OK(pysv_lock_delete(&lock, 9));
    EQUAL(pysv_lock_trigger(&lock, 9, now_ms), PYSV_NO_SUCH_USER);
    EQUAL(pysv_lock_enroll(&lock, 9, true), PYSV_NO_SUCH_USER);
    OK(pysv_lock_trigger(&lock, PYSV_ANYONE, now_ms));
    EXPECT_REJECTED("other-2");
}

static void test_a_second_speaker_cannot_complete_an_enrollment(void)
{
    static const char *const clips[] = {"other-1", "other-2", "other-3"};
    boot_blank(phrase_session, 64, nor_parts[1]);
    begin_enrollment(0, false);
    EXPECT_TAKEN("owner-1");
    EXPECT_EVENT("other-1", PYSV_EVENT_RETAKE, PYSV_TAKES_DISAGREE);
    EXPECT_EVENT("other-2", PYSV_EVENT_RETAKE, PYSV_TAKES_DISAGREE);
    EXPECT_REFUSED("other-3", PYSV_TAKES_DISAGREE);
    for (size_t i = 0; i < COUNT(clips); i++) {
        EXPECT_IGNORED(clips[i]);
    }
    EQUAL(pysv_store_users(&lock.store), 0);
}

static void test_an_abandoned_enrollment_times_out_and_keeps_the_old_profile(void)
{
    boot_enrolled();
    begin_enrollment(3, false);
    play_silence(8100);
    EXPECT_TAKEN("other-1"); /* does not reset the count of refused takes */
    event_count = 0;
    play_silence(17000);
    CHECK(event_count == 2 && event.kind == PYSV_EVENT_REFUSED && event.status == PYSV_SILENT);
    EXPECT_ACCEPTED("owner-4");
}

static void test_an_enrollment_without_room_is_refused(void)
{
    boot_blank(phrase_session, 4, nor_parts[1]);
    begin_enrollment(0, false);
    EXPECT_REFUSED("owner-1", PYSV_NO_ROOM);
    EQUAL(pysv_store_users(&lock.store), 0);
}

static void test_an_installed_profile_must_match_the_session(void)
{
    static profile_blob_t copy, foreign;
    pysv_profile_t profile;
    pysv_sink_t sink;
    boot_enrolled();
    pysv_lock_setup_mode(&lock, true);
    OK(pysv_lock_profile(&lock, 3, &profile));
    CHECK(profile.size <= MAX_BLOB_SIZE);
    memcpy(copy.bytes, profile.bytes, copy.size = profile.size);
    generate_profile(&foreign, 500);
    OK(pysv_lock_draft(&lock, foreign.size, &sink));
    CHECK(sink.write(sink.context, foreign.bytes, foreign.size));
    EQUAL(pysv_lock_commit(&lock, 3), PYSV_OTHER_WEIGHTS);
    EXPECT_ACCEPTED("owner-4");
    CHECK(store_contains(&lock.store, 3, &copy)); /* verification did not change it either */
    OK(pysv_lock_delete(&lock, 3));
    OK(pysv_lock_draft(&lock, copy.size, &sink));
    EXPECT_IGNORED("owner-4");
    CHECK(sink.write(sink.context, copy.bytes, copy.size));
    OK(pysv_lock_commit(&lock, 5));
    EXPECT_ACCEPTED("owner-4");
    EQUAL(event.user, 5);
}

static void test_a_bit_flip_after_boot_is_reported(void)
{
    pysv_profile_t profile;
    boot_enrolled();
    OK(pysv_store_profile(&lock.store, 3, &profile));
    nor.cells.bytes[(size_t)(profile.bytes - nor.cells.bytes) + profile.size / 2] ^= 1;
    EXPECT_REFUSED("owner-4", PYSV_DAMAGED);
}

static void test_an_overrun_cancels_the_attempt(void)
{
    boot_enrolled();
    nor.is_read_only = true;
    for (int triggered = 0; triggered < 2; triggered++) {
        OK(triggered ? pysv_lock_trigger(&lock, PYSV_ANYONE, now_ms) : PYSV_OK);
        play_clip_with("owner-4", cause_overrun);
        CHECK(event_count == 1 && event.kind == PYSV_EVENT_REFUSED && event.status == PYSV_OVERRUN);
    }
    nor.is_read_only = false;
    EXPECT_ACCEPTED("owner-4");
}

static void test_block_sizes_change_no_score(void)
{
    static const size_t sizes[] = {1, 100, 256, 1999};
    int32_t scores[COUNT(sizes)];
    for (size_t i = 0; i < COUNT(sizes); i++) {
        boot_enrolled();
        pysv_lock_setup_mode(&lock, true);
        poll_lock();
        block_size = sizes[i];
        EXPECT_ACCEPTED("owner-4");
        scores[i] = event.score_q16;
        EQUAL(scores[i], scores[0]);
    }
}

static void test_every_rate(void)
{
    static const uint32_t rates_hz[] = {8000, 32000, 44100, 48000};
    for (size_t i = 0; i < COUNT(rates_hz); i++) {
        boot_blank(phrase_session, 64, nor_parts[1]);
        config.mic.rate_hz = rates_hz[i];
        reboot();
        enroll_owner(0);
        EXPECT_ACCEPTED("owner-4");
    }
}

static void test_the_listeners_counters_wrap(void)
{
    boot_enrolled();
    play_silence(1000);
    lock.listener.endpointer.hop_count = lock.listener.endpointer.silent_hop_count = UINT16_MAX - 5;
    EXPECT_ACCEPTED("owner-4");
}

static void test_free_speech_needs_a_trigger(void)
{
    boot_blank(speech_session, 64, nor_parts[1]);
    begin_enrollment(0, false);
    EXPECT_TAKEN("owner-1");
    CHECK(event.percent > 5 && event.percent < 20);
    play_clip("owner-speech-1");
    EQUAL(event.kind, PYSV_EVENT_ENROLLED);
    EXPECT_IGNORED("owner-speech-2");
    OK(pysv_lock_trigger(&lock, PYSV_ANYONE, now_ms));
    EXPECT_ACCEPTED("owner-speech-2");
    OK(pysv_lock_trigger(&lock, PYSV_ANYONE, now_ms));
    EXPECT_REJECTED("stranger-speech");
    OK(pysv_lock_trigger(&lock, PYSV_ANYONE, now_ms));
    play_silence(8100);
    EQUAL(event.status, PYSV_SILENT);
    EXPECT_IGNORED("owner-4");
}

static void test_decayed_failures_stay_decayed_after_a_reboot(void)
{
    boot_enrolled();
    OK(pysv_store_set_failures(&lock.store, 12));
    reboot();
    long operation_count = nor.operation_count;
    for (int hour = 0; hour < 7 * 24; hour++) {
        now_ms += HOUR_MS;
        play_silence(20);
    }
    CHECK(nor.operation_count - operation_count <= 12 + 4); /* one entry each, and the erases */
    reboot();
    EQUAL(pysv_lock_wait_ms(&lock, now_ms), 0);
    EQUAL(pysv_store_failures(&lock.store), 0);
}

static void test_an_enrollment_ends_the_lockout(void)
{
    boot_enrolled();
    OK(pysv_store_set_failures(&lock.store, 12));
    reboot();
    enroll_owner(3);
    EQUAL(event.wait_ms, 0);
    reboot();
    EXPECT_ACCEPTED("owner-4");
}

static void test_an_unreachable_policy_is_refused_at_init(void)
{
    static const pysv_calibration_t calibration = {4, {0, 0, 0, 0}}; /* down to 1% */
    static const pysv_policy_t policies[] = {
        {10, 0, NULL}, {200000, 0, NULL}, {100, 0, &calibration}};
    for (size_t i = 0; i < 2 * COUNT(policies); i++) {
        i % 2 ? boot_enrolled() : boot_blank(phrase_session, 64, nor_parts[1]);
        config.policy = policies[i / 2];
        EQUAL(try_boot(), PYSV_BAD_FAR);
        pysv_lock_setup_mode(&lock, true);
        EQUAL(pysv_lock_enroll(&lock, 0, false), PYSV_BAD_FAR);
    }
}

static void test_a_second_user_is_refused_if_the_policy_allows_only_one(void)
{
    static const pysv_calibration_t calibration = {1, {0}};
    boot_enrolled();
    config.policy = (pysv_policy_t){100000, 0, &calibration};
    reboot();
    pysv_lock_setup_mode(&lock, true);
    EQUAL(pysv_lock_enroll(&lock, 0, false), PYSV_BAD_FAR);
    OK(pysv_lock_enroll(&lock, 3, false));
}

/* Corrupts the previous block, after the store has verified it. */
static bool program_and_disturb(void *context, size_t offset, const uint8_t *data, size_t size)
{
    if (offset == lock.store.draft_offset + 256) {
        nor.cells.bytes[offset - 1] ^= 1;
    }
    return nor_program(context, offset, data, size);
}

static void test_a_failed_read_back_is_reported_as_a_flash_fault(void)
{
    boot_blank(phrase_session, 64, nor_parts[1]);
    config.flash.program = program_and_disturb;
    reboot();
    begin_enrollment(0, false);
    EXPECT_REFUSED("owner-1", PYSV_FLASH_FAILED);
}

static void test_enrollment_and_verification_on_each_flash_part(void)
{
    for (size_t i = 4; i < COUNT(nor_parts); i++) {
        const size_t page = nor_parts[i].page, max_size = pysv_profile_limit(phrase_session, 4);
        boot_blank(phrase_session, PYSV_STORE_SIZE(1, max_size, page) / page, nor_parts[i]);
        enroll_owner(0);
        reboot();
        EXPECT_ACCEPTED("owner-4");
        begin_enrollment(0, true);
        EXPECT_ENROLLED("owner-4");
        EXPECT_ACCEPTED("owner-1");
    }
}

static void test_phrases_of_one_user_share_the_number_and_the_threshold(void)
{
    boot_enrolled();
    pysv_lock_setup_mode(&lock, true);
    EXPECT_ACCEPTED("owner-4");
    const int32_t threshold_q16 = event.threshold_q16;
    enroll_other(PYSV_PHRASE_ID(3, 2));
    CHECK(event.user == 3 && event.phrase == 2 && pysv_store_users(&lock.store) == 1 << 3);
    EXPECT_ACCEPTED("owner-4");
    CHECK(event.user == 3 && event.phrase == 0 && event.threshold_q16 == threshold_q16);
    OK(pysv_lock_trigger(&lock, 3, now_ms));
    EXPECT_ACCEPTED("other-2");
    CHECK(event.user == 3 && event.phrase == 2);
    OK(pysv_lock_trigger(&lock, PYSV_PHRASE_ID(3, 2), now_ms));
    EXPECT_REJECTED("owner-4");
    OK(pysv_lock_delete(&lock, PYSV_PHRASE_ID(3, 2)));
    enroll_other(4);
    EXPECT_ACCEPTED("owner-4");
    CHECK(event.threshold_q16 > threshold_q16);
}

static void test_events_locate_the_phrase(void)
{
    boot_enrolled();
    cause_overrun(); /* dropped samples count too */
    play_silence(1000);
    EXPECT_ACCEPTED("owner-4");
    const size_t first = event.first_sample - COUNT(ring), last = event.last_sample - COUNT(ring);
    const size_t hop = 256, third = (clip_end - clip_start) / 3;
    CHECK(clip_start - 4 * hop <= first && first < clip_start + third);
    CHECK(clip_end - third < last && last <= clip_end + 4 * hop);
}

static void mute_lock(void) { pysv_lock_set_muted(&lock, true); }

static void test_muting_discards_audio_and_keeps_the_task(void)
{
    boot_enrolled();
    play_clip_with("owner-4", mute_lock);
    EQUAL(event_count, 0);
    EXPECT_IGNORED("owner-4");
    OK(pysv_lock_trigger(&lock, 3, now_ms));
    play_silence(9000);
    EXPECT_IGNORED("owner-4");
    pysv_lock_set_muted(&lock, false);
    EXPECT_REJECTED("owner-wrong-phrase");
    begin_enrollment(0, false);
    EXPECT_TAKEN("other-1");
    mute_lock();
    EXPECT_IGNORED("owner-1"); /* the device's own prompt */
    pysv_lock_set_muted(&lock, false);
    EXPECT_TAKEN("other-2");
    EXPECT_ENROLLED("other-3");
}

static void test_a_budget_bounds_each_poll_and_changes_no_decision(void)
{
    static const int16_t block[4 * 256];
    int32_t scores_q16[2];
    for (uint32_t budget = 0; budget < 2; budget++) {
        boot_enrolled();
        config.poll_budget = budget;
        reboot();
        pysv_lock_setup_mode(&lock, true);
        poll_lock();
        pysv_lock_feed(&lock, block, COUNT(block));
        CHECK(!pysv_lock_can_sleep(&lock) && !pysv_lock_poll(&lock, now_ms, &event));
        EQUAL(pysv_ring_get_position(&lock.ring), budget ? 256 : COUNT(block));
        EQUAL(pysv_lock_can_sleep(&lock), !budget);
        EXPECT_ACCEPTED("owner-4");
        scores_q16[budget] = event.score_q16;
    }
    EQUAL(scores_q16[1], scores_q16[0]);
}

/* No flash write may interrupt an utterance, even when the failure count has decayed. */
static void check_utterance_in_progress(void)
{
    now_ms += 2 * HOUR_MS;
    nor.is_read_only = true;
    poll_lock();
    nor.is_read_only = false;
    CHECK(!pysv_lock_is_idle(&lock));
}

static void test_idle_only_between_utterances(void)
{
    boot_enrolled();
    play_failed_attempt();
    play_clip_with("owner-4", check_utterance_in_progress);
    play_silence(1000);
    CHECK(event.kind == PYSV_EVENT_ACCEPTED && pysv_lock_is_idle(&lock));
    OK(pysv_lock_trigger(&lock, 3, now_ms));
    play_silence(100);
    CHECK(pysv_lock_can_sleep(&lock) && !pysv_lock_is_idle(&lock));
}

int main(void)
{
    phrase_session = create_session(&phrase_lite_setup);
    speech_session = create_session(&speech_lite_setup);
    test_a_lockout_persists_across_a_reboot();
    test_other_words_count_only_after_a_trigger();
    test_accept_and_reject_cause_the_same_flash_operations();
    test_set_up_mode_guards_profiles_and_scores();
    test_users_are_identified_extended_and_deleted();
    test_a_second_speaker_cannot_complete_an_enrollment();
    test_an_abandoned_enrollment_times_out_and_keeps_the_old_profile();
    test_an_enrollment_without_room_is_refused();
    test_an_installed_profile_must_match_the_session();
    test_a_bit_flip_after_boot_is_reported();
    test_an_overrun_cancels_the_attempt();
    test_block_sizes_change_no_score();
    test_every_rate();
    test_the_listeners_counters_wrap();
    test_decayed_failures_stay_decayed_after_a_reboot();
    test_an_enrollment_ends_the_lockout();
    test_an_unreachable_policy_is_refused_at_init();
    test_a_second_user_is_refused_if_the_policy_allows_only_one();
    test_a_failed_read_back_is_reported_as_a_flash_fault();
    test_enrollment_and_verification_on_each_flash_part();
    test_phrases_of_one_user_share_the_number_and_the_threshold();
    test_events_locate_the_phrase();
    test_muting_discards_audio_and_keeps_the_task();
    test_a_budget_bounds_each_poll_and_changes_no_decision();
    test_idle_only_between_utterances();
    test_free_speech_needs_a_trigger();

    /* The default method decides in several slices, and may have a spotter. */
    pysv_listener_stop(&lock.listener);
    free(phrase_session);
    phrase_session = create_session(&phrase_setup);
    enrolled.size = 0;
    test_other_words_count_only_after_a_trigger();
    test_a_bit_flip_after_boot_is_reported();
    test_phrases_of_one_user_share_the_number_and_the_threshold();
    test_events_locate_the_phrase();
    test_muting_discards_audio_and_keeps_the_task();
    test_a_budget_bounds_each_poll_and_changes_no_decision();
    test_idle_only_between_utterances();
    return 0;
}
