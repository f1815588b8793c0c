#include "lock_app.h"

#include <stdio.h>
#include <string.h>

#define UNLOCK_DURATION_MS 3000u
#define USER 0u /* up to PYSV_USERS people can be enrolled, each under a number */

pysv_lock_t voice_lock;

static pysv_t *session;
static uint32_t work[PYSV_SELFTEST_SIZE / 4]; /* first the self-test's, then the session's */
static int16_t ring[PYSV_RING_SAMPLES];
static bool is_unlocked;
static uint32_t unlock_time_ms;

#ifdef PYSV_EXPORTED_PROFILE_SIZE
/* Stores the profile that was enrolled on the desktop. */
static pysv_status_t install_exported_profile(void)
{
    pysv_sink_t sink;
    pysv_lock_setup_mode(&voice_lock, true);
    pysv_status_t status = pysv_lock_draft(&voice_lock, PYSV_EXPORTED_PROFILE_SIZE, &sink);
    if (status == PYSV_OK) {
        sink.write(sink.context, pysv_exported_profile, PYSV_EXPORTED_PROFILE_SIZE);
        status = pysv_lock_commit(&voice_lock, USER);
    }
    pysv_lock_setup_mode(&voice_lock, false);
    return status;
}
#endif

pysv_status_t lock_app_start(pysv_lock_config_t *config, uint32_t now_ms)
{
    config->ring = ring;
    config->ring_samples = PYSV_RING_SAMPLES;
    config->policy = pysv_exported_policy;
    config->adapt = true; /* the profile follows the voice over time */
    pysv_status_t status = pysv_selftest_in(work, sizeof work);
    if (status == PYSV_OK) {
        status = pysv_init(&session, &PYSV_SETUP, work, sizeof work);
    }
    if (status == PYSV_OK) {
        status = pysv_lock_init(&voice_lock, session, config, now_ms);
    }
#ifdef PYSV_EXPORTED_PROFILE_SIZE
    if (status == PYSV_OK && !pysv_store_users(&voice_lock.store)) {
        status = install_exported_profile();
    }
#endif
    return status;
}

static void print_request(pysv_status_t status, const char *request)
{
    lock_app_print(status == PYSV_OK ? request : pysv_status_text(status));
}

static void print_progress(const pysv_event_t *event)
{
    char text[40];
    if (pysv_is_challenge(session)) {
        snprintf(text, sizeof text, "%d%% done. Say word %d.", event->percent, event->word);
    } else {
        snprintf(text, sizeof text, "%d%% done. Speak again.", event->percent);
    }
    lock_app_print(text);
}

static void handle_event(const pysv_event_t *event, uint32_t now_ms)
{
    switch (event->kind) {
    case PYSV_EVENT_ACCEPTED:
        is_unlocked = true;
        unlock_time_ms = now_ms;
        lock_app_print("Open.");
        break;
    case PYSV_EVENT_REJECTED:
        lock_app_print("Rejected.");
        break;
    case PYSV_EVENT_RETAKE:
        lock_app_print(pysv_status_text(event->status));
        print_progress(event);
        break;
    case PYSV_EVENT_TAKEN:
        print_progress(event);
        break;
    case PYSV_EVENT_ENROLLED:
        lock_app_print("Enrolled.");
        pysv_lock_setup_mode(&voice_lock, false);
        break;
    case PYSV_EVENT_REFUSED:
        lock_app_print(pysv_status_text(event->status));
        pysv_lock_setup_mode(&voice_lock, false);
        break;
    }
}

static void start_enrollment(void)
{
    pysv_lock_setup_mode(&voice_lock, true);
    pysv_status_t status = pysv_lock_enroll(&voice_lock, USER, false);
    pysv_lock_setup_mode(&voice_lock, status == PYSV_OK);
    print_request(status, pysv_is_challenge(session) ? "Say word 0." : "Speak now.");
}

static void start_challenge(uint32_t now_ms)
{
    uint8_t random[PYSV_PROMPT_RANDOM_SIZE];
    if (!lock_app_get_random(random, sizeof random)) {
        lock_app_print("The random generator failed.");
        return;
    }
    pysv_prompt_t prompt;
    pysv_status_t status = pysv_lock_challenge(&voice_lock, PYSV_ANYONE, random, now_ms, &prompt);
    char text[40] = "Say the words";
    for (unsigned i = 0; status == PYSV_OK && i < prompt.length; i++) {
        size_t length = strlen(text);
        snprintf(text + length, sizeof text - length, " %d", prompt.words[i]);
    }
    print_request(status, text);
}

static void start_attempt(uint32_t now_ms)
{
    if (pysv_is_challenge(session)) {
        start_challenge(now_ms);
    } else {
        print_request(pysv_lock_trigger(&voice_lock, PYSV_ANYONE, now_ms), "Speak now.");
    }
}

bool lock_app_poll(uint32_t now_ms, bool is_setup_pressed, bool is_talk_pressed)
{
    static bool was_setup_pressed, was_talk_pressed;
    if (is_setup_pressed && !was_setup_pressed) {
        start_enrollment();
    }
    if (is_talk_pressed && !was_talk_pressed) {
        start_attempt(now_ms);
    }
    was_setup_pressed = is_setup_pressed;
    was_talk_pressed = is_talk_pressed;

    pysv_event_t event;
    if (pysv_lock_poll(&voice_lock, now_ms, &event)) {
        handle_event(&event, now_ms);
    }
    is_unlocked = is_unlocked && now_ms - unlock_time_ms < UNLOCK_DURATION_MS;
    return is_unlocked;
}
