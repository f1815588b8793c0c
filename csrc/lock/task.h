/* The lock's task state and its table of open profiles: the layer that its other files build on.
 *
 *     lock.c -> authentication.c
 *            -> enrollment.c -> profile_update.c -> task.c -> store.c, listener.c */
#ifndef PYSV_LOCK_TASK_H
#define PYSV_LOCK_TASK_H

#include "../include/pysv.h"

/* The values of lock->task. */
enum {
    PYSV_TASK_IDLE,       /* listening continuously, if that is enabled */
    PYSV_TASK_TRIGGERED,  /* waiting for one attempt against lock->target_id */
    PYSV_TASK_ENROLLING,  /* guided enrollment of lock->target_id */
    PYSV_TASK_INSTALLING  /* the caller is writing a draft */
};

static inline bool pysv_lock_has_draft(const pysv_lock_t *lock)
{
    return lock->task == PYSV_TASK_ENROLLING || lock->task == PYSV_TASK_INSTALLING;
}

/* The number of users whose bits are set in `user_mask`. */
unsigned pysv_count_users(unsigned user_mask);

/* Checks lock->policy for `profile`, or for a new profile if that is NULL, when one utterance is
 * compared with `user_count` users. */
pysv_status_t pysv_lock_check_policy(const pysv_lock_t *lock, const pysv_profile_t *profile,
                                     unsigned user_count);

/* Whether `profile` is from an earlier extractor, and the session can rebuild it. */
bool pysv_lock_needs_migration(const pysv_lock_t *lock, const pysv_profile_t *profile);

/* Rebuilds lock->profiles. Every write that can move or change a profile must be followed by it. */
void pysv_lock_load_profiles(pysv_lock_t *lock);

/* Starts or stops the listener as lock->task and lock->is_muted require. Clears the ring. */
pysv_status_t pysv_lock_restart_listener(pysv_lock_t *lock);

/* Writes `failures` and lock->wear_debt to the store. */
pysv_status_t pysv_lock_save_counters(pysv_lock_t *lock, uint16_t failures);

/* Opens the profile `id`, and a draft for that profile with `extra_take_count` more takes. */
pysv_status_t pysv_lock_open_revision(pysv_lock_t *lock, unsigned id, unsigned extra_take_count,
                                      pysv_profile_t *profile, pysv_sink_t *sink);

/* Replaces the session's PYSV_WRITE_FAILED by its cause in the store. */
pysv_status_t pysv_lock_resolve_write_error(const pysv_lock_t *lock, pysv_status_t status);

#endif
