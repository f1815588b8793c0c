#include "enrollment.h"

#include "../generated/challenge.h"
#include "../generated/params.h"
#include "journal.h"
#include "profile_update.h"
#include "store.h"
#include "task.h"

#define FREE_SPEECH_TAKE_COUNT 10 /* to allocate for: free speech may arrive in short utterances */
/* In one enrollment, including timeouts. The enrollment then ends and never restarts by itself: the
 * owner may have left, and the next speaker must not be enrolled instead. */
#define MAX_REFUSED_TAKES 3

/* Whether the policy still works once `id` has `profile` (NULL for a new one). Continuous listening
 * compares with all users, so one more user could otherwise disable the lock for everyone. */
static pysv_status_t check_policy_with_user(const pysv_lock_t *lock, unsigned id,
                                            const pysv_profile_t *profile)
{
    unsigned user_mask = pysv_store_users(&lock->store) | 1u << PYSV_GET_USER(id);
    return pysv_lock_check_policy(lock, profile,
                                  lock->is_continuous ? pysv_count_users(user_mask) : 1);
}

/* ---- Installation and deletion ---- */

pysv_status_t pysv_lock_profile(const pysv_lock_t *lock, unsigned user, pysv_profile_t *profile)
{
    return lock->in_setup ? pysv_store_profile(&lock->store, user, profile) : PYSV_NEEDS_SETUP;
}

pysv_status_t pysv_lock_delete(pysv_lock_t *lock, unsigned user)
{
    if (!lock->in_setup) {
        return PYSV_NEEDS_SETUP;
    }
    (void)pysv_lock_stop(lock);
    pysv_status_t status = pysv_store_delete(&lock->store, user);
    pysv_lock_migrate_profiles(lock); /* there may now be room */
    return status;
}

pysv_status_t pysv_lock_draft(pysv_lock_t *lock, size_t size, pysv_sink_t *sink)
{
    if (!lock->in_setup) {
        return PYSV_NEEDS_SETUP;
    }
    (void)pysv_lock_stop(lock);
    lock->task = PYSV_TASK_INSTALLING;
    pysv_status_t status = pysv_store_draft(&lock->store, size, sink);
    if (status != PYSV_OK) {
        (void)pysv_lock_stop(lock);
    }
    return status;
}

/* A profile that the session cannot use must not replace one that it can. */
static pysv_status_t validate_draft(pysv_lock_t *lock, unsigned id)
{
    pysv_profile_t profile;
    pysv_status_t status = pysv_store_finalize_draft(&lock->store, &profile);
    if (status == PYSV_OK) {
        status = pysv_check_profile(lock->sv, &profile);
    }
    if (status != PYSV_OK &&
        !(status == PYSV_OTHER_WEIGHTS && pysv_lock_needs_migration(lock, &profile))) {
        return status;
    }
    return check_policy_with_user(lock, id, status == PYSV_OK ? &profile : NULL);
}

pysv_status_t pysv_lock_commit(pysv_lock_t *lock, unsigned user)
{
    if (!lock->in_setup) {
        return PYSV_NEEDS_SETUP;
    }
    pysv_status_t status = validate_draft(lock, user);
    if (status == PYSV_OK) {
        status = pysv_store_commit(&lock->store, user);
    }
    (void)pysv_lock_stop(lock);
    if (status != PYSV_OK) {
        return status;
    }
    /* Whoever can enroll already controls the lock, so the lockout ends. */
    pysv_limiter_count(&lock->limiter, true, lock->limiter.last_update_ms);
    if (pysv_store_failures(&lock->store)) {
        (void)pysv_lock_save_counters(lock, 0);
    }
    pysv_lock_migrate_profiles(lock);
    return pysv_lock_check_user(lock, user);
}

/* ---- Guided enrollment ---- */

static pysv_status_t begin_enrollment(pysv_lock_t *lock, bool is_adding)
{
    const unsigned id = lock->target_id;
    pysv_profile_t base_profile;
    pysv_sink_t sink;
    pysv_status_t status;
    if (is_adding) {
        status = pysv_lock_open_revision(lock, id, 1, &base_profile, &sink);
    } else if (pysv_store_select_slot(&lock->store, id) == PYSV_MAX_PROFILES) {
        status = PYSV_NO_ROOM;
    } else if ((status = check_policy_with_user(lock, id, NULL)) == PYSV_OK) {
        unsigned take_count = pysv_is_challenge(lock->sv)        ? PYSV_CHALLENGE_UTTERANCE_COUNT
                              : pysv_is_text_dependent(lock->sv) ? PYSV_RECOMMENDED_UTTERANCES
                                                                 : FREE_SPEECH_TAKE_COUNT;
        status = pysv_store_draft(&lock->store, pysv_profile_limit(lock->sv, take_count), &sink);
    }
    if (status == PYSV_OK) {
        lock->policy.among = 1; /* an added take is verified against this profile alone */
        pysv_enroll_set_policy(lock->sv, &lock->policy);
        status = pysv_enroll_begin(lock->sv, &sink, is_adding ? &base_profile : NULL);
    }
    return status == PYSV_OK ? pysv_lock_restart_listener(lock) : status;
}

/* Ends the enrollment after the error `status`, and returns its cause. */
static pysv_status_t abort_enrollment(pysv_lock_t *lock, pysv_status_t status)
{
    status = pysv_lock_resolve_write_error(lock, status);
    (void)pysv_lock_stop(lock);
    return status;
}

pysv_status_t pysv_lock_enroll(pysv_lock_t *lock, unsigned user, bool add)
{
    if (!lock->in_setup) {
        return PYSV_NEEDS_SETUP;
    }
    if (!pysv_store_is_valid_id(user)) {
        return PYSV_BAD_ARGUMENT;
    }
    (void)pysv_lock_stop(lock);
    lock->task = PYSV_TASK_ENROLLING;
    lock->target_id = (uint8_t)(add ? pysv_to_phrase_id(user) : user);
    lock->refused_take_count = 0;
    pysv_status_t status = begin_enrollment(lock, add);
    return status == PYSV_OK ? status : abort_enrollment(lock, status);
}

static pysv_status_t finish_enrollment(pysv_lock_t *lock)
{
    size_t size;
    pysv_status_t status = pysv_enroll_finish(lock->sv, NULL, &size);
    return status == PYSV_OK ? pysv_lock_commit(lock, lock->target_id) : status;
}

/* Whether `status` refuses only this take, so that another one may succeed. */
static bool is_retryable(pysv_status_t status)
{
    const pysv_status_class_t status_class = pysv_get_status_class(status);
    return status_class == PYSV_CLASS_AUDIO || status_class == PYSV_CLASS_STREAM ||
           status_class == PYSV_CLASS_UTTERANCE;
}

void pysv_lock_continue_enrollment(pysv_lock_t *lock, pysv_status_t status, pysv_event_t *event)
{
    if (status == PYSV_OK) {
        status = pysv_enroll_take(lock->sv);
    }
    event->user = (uint8_t)PYSV_GET_USER(lock->target_id);
    event->phrase = (uint8_t)PYSV_GET_PHRASE(pysv_to_phrase_id(lock->target_id));
    event->status = status;
    event->percent = (uint8_t)pysv_enroll_percent(lock->sv);
    if (pysv_is_challenge(lock->sv)) {
        unsigned take_count = PYSV_DIVIDE_UP(event->percent * PYSV_CHALLENGE_UTTERANCE_COUNT, 100u);
        event->word = (uint8_t)(take_count % PYSV_CHALLENGE_WORD_COUNT);
        if (status == PYSV_OK && !event->word) {
            lock->refused_take_count = 0; /* The limit applies to each list. */
        }
    }
    if (is_retryable(status) && ++lock->refused_take_count < MAX_REFUSED_TAKES) {
        event->kind = PYSV_EVENT_RETAKE;
        status = PYSV_OK;
    } else if (status == PYSV_OK && event->percent < 100) {
        event->kind = PYSV_EVENT_TAKEN;
    } else if (status == PYSV_OK) {
        event->kind = PYSV_EVENT_ENROLLED;
        status = finish_enrollment(lock);
    }
    if (status != PYSV_OK) {
        event->kind = PYSV_EVENT_REFUSED;
        event->status = abort_enrollment(lock, status);
    }
}
