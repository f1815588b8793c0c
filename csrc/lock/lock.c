/* The lock's start-up and its poll loop. Flash is written only while no utterance is in progress.
 */
#include "../base/bytes.h"
#include "authentication.h"
#include "enrollment.h"
#include "profile_update.h"
#include "store.h"
#include "task.h"

pysv_status_t pysv_lock_init(pysv_lock_t *lock, pysv_t *sv, const pysv_lock_config_t *config,
                             uint32_t now_ms)
{
    pysv_zero(lock, sizeof *lock);
    lock->sv = sv;
    lock->policy = config->policy;
    lock->poll_budget = config->poll_budget;
    lock->is_continuous =
        pysv_is_text_dependent(sv) && !pysv_is_challenge(sv) && !config->needs_trigger;
    lock->is_adaptive = config->adapt;
    lock->adaptation_id = PYSV_ANYONE;
    lock->wear_update_ms = now_ms;
    pysv_listener_init(&lock->listener, sv, &lock->ring);
    pysv_status_t status =
        pysv_ring_init(&lock->ring, &config->mic, config->ring, config->ring_samples);
    if (status != PYSV_OK || (status = pysv_store_mount(&lock->store, &config->flash)) != PYSV_OK) {
        return status;
    }
    lock->saved_failures = pysv_store_failures(&lock->store);
    lock->wear_debt = lock->store.journal.index.wear_debt;
    pysv_limiter_init(&lock->limiter, lock->saved_failures, now_ms);
    pysv_lock_migrate_profiles(lock);
    lock->unreported_users = lock->unusable_users;
    /* A stored profile's own calibration may reach a rate that the weights' does not. */
    return lock->profile_count ? PYSV_OK : pysv_lock_check_policy(lock, NULL, 1);
}

void pysv_lock_feed(pysv_lock_t *lock, const void *block, size_t count)
{
    pysv_ring_write(&lock->ring, block, count);
}

uint32_t pysv_lock_wait_ms(pysv_lock_t *lock, uint32_t now_ms)
{
    return pysv_limiter_wait_ms(&lock->limiter, now_ms);
}

/* The users whose unusable profiles have yet to be reported. During another task the event would be
 * mistaken for that task's result, so it is deferred. */
static unsigned get_users_to_report(const pysv_lock_t *lock)
{
    return lock->task == PYSV_TASK_IDLE ? lock->unreported_users & lock->unusable_users : 0;
}

static void report_unusable_user(pysv_lock_t *lock, pysv_event_t *event)
{
    const unsigned user_mask = get_users_to_report(lock);
    unsigned user = 0;
    while (!(user_mask >> user & 1)) {
        user++;
    }
    lock->unreported_users &= (uint16_t)~(1u << user);
    *event = (pysv_event_t){.kind = PYSV_EVENT_REFUSED, .user = (uint8_t)user};
    event->status = pysv_lock_check_user(lock, user);
}

/* Whether the failure count has decayed since it was saved, and can be saved now. */
static bool should_save_failures(const pysv_lock_t *lock)
{
    return lock->limiter.failures != lock->saved_failures && lock->task == PYSV_TASK_IDLE &&
           pysv_listener_is_idle(&lock->listener);
}

/* Does the flash writes that were deferred until after an event or until a pause in the speech. */
static void run_deferred_writes(pysv_lock_t *lock)
{
    if (lock->adaptation_id != PYSV_ANYONE) {
        pysv_lock_adapt_profile(lock);
    }
    if (should_save_failures(lock)) {
        lock->saved_failures =
            lock->limiter.failures; /* even on failure, to avoid endless retries */
        if (pysv_store_failures(&lock->store) != lock->saved_failures) {
            (void)pysv_lock_save_counters(lock, lock->saved_failures);
            lock->needs_restart = true; /* audio lost during an erase is not an overrun to report */
        }
    }
}

/* Runs the listener for one budget, and returns true if it filled in `event`. */
static bool poll_listener(pysv_lock_t *lock, uint32_t now_ms, pysv_event_t *event)
{
    pysv_attempt_t attempt;
    pysv_poll_state_t state =
        pysv_listener_poll_attempt(&lock->listener, lock->poll_budget, &attempt);
    lock->is_busy = state != PYSV_POLL_NEEDS_AUDIO;
    if (state != PYSV_POLL_ATTEMPT) {
        return false;
    }
    *event = (pysv_event_t){.kind = PYSV_EVENT_REFUSED,
                            .user = PYSV_ANYONE,
                            .first_sample = attempt.first_sample,
                            .last_sample = attempt.last_sample};
    if (lock->task == PYSV_TASK_ENROLLING) {
        pysv_lock_continue_enrollment(lock, attempt.status, event);
        return true;
    }
    pysv_lock_authenticate(lock, &attempt, now_ms, event);
    if (lock->task == PYSV_TASK_TRIGGERED) {
        (void)pysv_set_prompt(lock->sv, NULL);
        lock->task = PYSV_TASK_IDLE;
        lock->needs_restart = true;
    }
    return true;
}

bool pysv_lock_poll(pysv_lock_t *lock, uint32_t now_ms, pysv_event_t *event)
{
    (void)pysv_lock_wait_ms(lock, now_ms);
    pysv_lock_decay_wear_debt(lock, now_ms);
    run_deferred_writes(lock);
    pysv_status_t status = lock->needs_restart ? pysv_lock_restart_listener(lock) : PYSV_OK;
    if (pysv_has_prompt(lock->sv) && lock->task == PYSV_TASK_TRIGGERED &&
        now_ms - lock->prompt_ms >= PYSV_PROMPT_LIFETIME_MS) {
        (void)pysv_lock_stop(lock);
        status = PYSV_PROMPT_EXPIRED;
    }
    if (status != PYSV_OK) {
        *event = (pysv_event_t){.kind = PYSV_EVENT_REFUSED, .status = status, .user = PYSV_ANYONE};
    } else if (get_users_to_report(lock)) {
        report_unusable_user(lock, event);
    } else if (!poll_listener(lock, now_ms, event)) {
        return false;
    }
    event->wait_ms = pysv_lock_wait_ms(lock, now_ms);
    return true;
}

bool pysv_lock_can_sleep(const pysv_lock_t *lock)
{
    const int16_t *samples;
    return !lock->is_busy && !lock->needs_restart && !get_users_to_report(lock) &&
           !should_save_failures(lock) && !pysv_ring_peek(&lock->ring, &samples);
}

bool pysv_lock_is_idle(const pysv_lock_t *lock)
{
    return pysv_lock_can_sleep(lock) && lock->task == PYSV_TASK_IDLE &&
           pysv_listener_is_idle(&lock->listener);
}

/* Whether an attempt against `user` may start now. */
static pysv_status_t check_attempt(pysv_lock_t *lock, unsigned user, uint32_t now_ms)
{
    bool has_usable_profile = false;
    for (size_t i = 0; i < lock->profile_count; i++) {
        has_usable_profile |= pysv_id_selects_phrase(user, lock->profile_ids[i]);
    }
    if (!has_usable_profile) {
        pysv_status_t status = pysv_lock_check_user(lock, user);
        return status == PYSV_OK ? PYSV_DAMAGED
                                 : status; /* OK: marginal cells have read back well */
    }
    if (pysv_lock_has_draft(lock)) {
        return PYSV_BAD_ORDER;
    }
    return pysv_lock_wait_ms(lock, now_ms) ? PYSV_LOCKED_OUT : PYSV_OK;
}

static pysv_status_t start_attempt(pysv_lock_t *lock, unsigned user)
{
    lock->task = PYSV_TASK_TRIGGERED;
    lock->target_id = (uint8_t)user;
    pysv_status_t status = pysv_lock_restart_listener(lock);
    if (status != PYSV_OK) {
        (void)pysv_lock_stop(lock);
    }
    return status;
}

pysv_status_t pysv_lock_trigger(pysv_lock_t *lock, unsigned user, uint32_t now_ms)
{
    pysv_status_t status =
        pysv_is_challenge(lock->sv) ? PYSV_NO_PROMPT : check_attempt(lock, user, now_ms);
    return status == PYSV_OK ? start_attempt(lock, user) : status;
}

pysv_status_t pysv_lock_challenge(pysv_lock_t *lock, unsigned user, const uint8_t *random,
                                  uint32_t now_ms, pysv_prompt_t *prompt)
{
    pysv_prompt_t drawn;
    pysv_zero(prompt, sizeof *prompt);
    pysv_status_t status =
        pysv_is_challenge(lock->sv) ? check_attempt(lock, user, now_ms) : PYSV_UNSUPPORTED;
    if (status != PYSV_OK ||
        (status = pysv_draw_prompt(random, PYSV_PROMPT_LENGTH, &drawn)) != PYSV_OK) {
        return status;
    }
    /* The failure is in flash before the prompt is revealed, so that waiting for a recorded prompt
     * is rate-limited across resets. */
    (void)pysv_lock_stop(lock);
    pysv_limiter_t limiter = lock->limiter;
    pysv_limiter_count(&limiter, false, now_ms);
    if ((status = pysv_lock_save_counters(lock, limiter.failures)) != PYSV_OK) {
        return status;
    }
    lock->limiter = limiter;
    lock->saved_failures = limiter.failures;
    lock->prompt_ms = now_ms;
    *prompt = drawn;
    (void)pysv_set_prompt(lock->sv, prompt);
    return start_attempt(lock, user);
}

void pysv_lock_set_muted(pysv_lock_t *lock, bool is_muted)
{
    if (is_muted == lock->is_muted) {
        return;
    }
    lock->is_muted = is_muted;
    /* Muting takes effect at the next poll, which may first adapt to the last accepted utterance.
     * Unmuting clears the ring now, so that no later audio is discarded. */
    lock->needs_restart = true;
    if (!is_muted && pysv_lock_restart_listener(lock) != PYSV_OK) {
        lock->needs_restart = true; /* the next poll reports the error */
    }
}

void pysv_lock_setup_mode(pysv_lock_t *lock, bool granted)
{
    lock->in_setup = granted;
    if (!granted && pysv_lock_has_draft(lock)) {
        (void)pysv_lock_stop(lock);
    }
}
