#include "task.h"

#include "journal.h"
#include "store.h"

unsigned pysv_count_users(unsigned user_mask)
{
    unsigned user_count = 0;
    for (; user_mask; user_mask >>= 1) {
        user_count += user_mask & 1;
    }
    return user_count;
}

pysv_status_t pysv_lock_check_policy(const pysv_lock_t *lock, const pysv_profile_t *profile,
                                     unsigned user_count)
{
    pysv_policy_t policy = lock->policy;
    policy.among = user_count;
    return pysv_check_policy(lock->sv, profile, &policy);
}

bool pysv_lock_needs_migration(const pysv_lock_t *lock, const pysv_profile_t *profile)
{
    return pysv_check_profile(lock->sv, profile) == PYSV_OTHER_WEIGHTS &&
           pysv_check_migration(lock->sv, profile) == PYSV_OK;
}

/* Opens the profile `id`, and checks that the session can verify against it. */
static pysv_status_t open_usable_profile(const pysv_lock_t *lock, unsigned id,
                                         pysv_profile_t *profile)
{
    pysv_status_t status = pysv_store_profile(&lock->store, id, profile);
    if (status == PYSV_OK) {
        status = pysv_check_profile(lock->sv, profile);
    }
    if (status == PYSV_OTHER_WEIGHTS && lock->migration_status != PYSV_OK &&
        pysv_lock_needs_migration(lock, profile)) {
        return lock->migration_status;
    }
    return status == PYSV_OK ? pysv_lock_check_policy(lock, profile, 1) : status;
}

pysv_status_t pysv_lock_check_user(const pysv_lock_t *lock, unsigned user)
{
    pysv_status_t status = PYSV_NO_SUCH_USER;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &lock->store.journal.index.slots[i];
        pysv_profile_t profile;
        if (pysv_slot_matches_id(slot, user) &&
            (status = open_usable_profile(lock, slot->phrase_id, &profile)) != PYSV_OK) {
            break;
        }
    }
    return status;
}

void pysv_lock_load_profiles(pysv_lock_t *lock)
{
    lock->profile_count = 0;
    lock->unusable_users = 0;
    lock->needs_restart = true;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &lock->store.journal.index.slots[i];
        if (!slot->word_count) {
            continue;
        }
        if (open_usable_profile(lock, slot->phrase_id, &lock->profiles[lock->profile_count])) {
            lock->unusable_users |= (uint16_t)(1u << PYSV_GET_USER(slot->phrase_id));
        } else {
            lock->profile_ids[lock->profile_count++] = slot->phrase_id;
        }
    }
}

/* Moves the profiles that `id` selects to the front of the table, and returns their count. The
 * false accept rate is shared among their users, not among their phrases. */
static size_t select_profiles(pysv_lock_t *lock, unsigned id)
{
    size_t count = 0;
    unsigned user_mask = 0;
    for (size_t i = 0; i < lock->profile_count; i++) {
        const uint8_t phrase_id = lock->profile_ids[i];
        if (pysv_id_selects_phrase(id, phrase_id)) {
            const pysv_profile_t profile = lock->profiles[i];
            lock->profiles[i] = lock->profiles[count];
            lock->profile_ids[i] = lock->profile_ids[count];
            lock->profiles[count] = profile;
            lock->profile_ids[count++] = phrase_id;
            user_mask |= 1u << PYSV_GET_USER(phrase_id);
        }
    }
    lock->policy.among = pysv_count_users(user_mask);
    return count;
}

pysv_status_t pysv_lock_restart_listener(pysv_lock_t *lock)
{
    const bool is_prompted = lock->task != PYSV_TASK_IDLE;
    size_t count = 0;
    if (lock->task == PYSV_TASK_TRIGGERED || (!is_prompted && lock->is_continuous)) {
        count = select_profiles(lock, is_prompted ? lock->target_id : PYSV_ANYONE);
    }
    lock->needs_restart = lock->is_busy = false;
    lock->adaptation_id = PYSV_ANYONE;
    if (lock->is_muted || (!count && lock->task != PYSV_TASK_ENROLLING)) {
        pysv_listener_stop(&lock->listener);
        return PYSV_OK;
    }
    return pysv_listener_watch(&lock->listener, lock->profiles, count, &lock->policy, is_prompted);
}

pysv_status_t pysv_lock_stop(pysv_lock_t *lock)
{
    pysv_status_t status = PYSV_OK;
    pysv_listener_stop(&lock->listener);
    if (pysv_lock_has_draft(lock)) {
        pysv_enroll_set_policy(lock->sv, NULL);
        status = pysv_store_abandon(&lock->store);
        pysv_lock_load_profiles(lock);
    }
    (void)pysv_set_prompt(lock->sv, NULL);
    lock->task = PYSV_TASK_IDLE;
    lock->adaptation_id = PYSV_ANYONE;
    lock->needs_restart = true;
    return status;
}

pysv_status_t pysv_lock_save_counters(pysv_lock_t *lock, uint16_t failures)
{
    pysv_status_t status = pysv_store_set_counters(&lock->store, failures, lock->wear_debt);
    if (pysv_journal_is_banked(&lock->store.journal)) {
        pysv_lock_load_profiles(lock);
    }
    return status;
}

pysv_status_t pysv_lock_open_revision(pysv_lock_t *lock, unsigned id, unsigned extra_take_count,
                                      pysv_profile_t *profile, pysv_sink_t *sink)
{
    pysv_status_t status = pysv_store_profile(&lock->store, id, profile);
    if (status == PYSV_OK) {
        size_t size = pysv_profile_limit(lock->sv, profile->takes + extra_take_count);
        status = pysv_store_draft(&lock->store, size, sink);
    }
    /* Opening the draft may have moved the profile to another bank. */
    return status == PYSV_OK ? pysv_store_profile(&lock->store, id, profile) : status;
}

pysv_status_t pysv_lock_resolve_write_error(const pysv_lock_t *lock, pysv_status_t status)
{
    if (status != PYSV_WRITE_FAILED) {
        return status;
    }
    /* If the store saw no error, the session's own read-back failed. */
    return lock->store.status == PYSV_OK ? PYSV_FLASH_FAILED : lock->store.status;
}
