#include "profile_update.h"

#include "store.h"
#include "task.h"

/* The wear budget is a leaky bucket, whose level is saved in the store so that a reset does not
 * empty it. Each adaptation adds ADAPTATION_COST; each attempt and each hour removes 1. */
#define ADAPTATION_COST 12
#define MAX_WEAR_DEBT (4 * ADAPTATION_COST)
#define HOUR_MS UINT32_C(3600000)

typedef enum { MIGRATE, ADAPT, DROP_TAKE, DISCARD_ADAPTED } update_kind_t;

static pysv_status_t write_revision(const pysv_lock_t *lock, update_kind_t kind,
                                    unsigned take_index, const pysv_profile_t *profile,
                                    const pysv_sink_t *sink)
{
    pysv_t *sv = lock->sv;
    size_t size;
    switch (kind) {
    case MIGRATE:
        return pysv_migrate(sv, profile, sink, &size);
    case ADAPT:
        return pysv_adapt(sv, profile, &lock->adaptation_result, sink, &size);
    case DROP_TAKE:
        return pysv_drop_take(sv, profile, take_index, sink, &size);
    default:
        return pysv_discard_adapted(sv, profile, sink, &size);
    }
}

/* Replaces one phrase's profile by a revision of it. `take_index` is for DROP_TAKE. */
static pysv_status_t update_profile(pysv_lock_t *lock, unsigned phrase_id, update_kind_t kind,
                                    unsigned take_index)
{
    pysv_profile_t profile;
    pysv_sink_t sink;
    pysv_status_t status = pysv_lock_open_revision(lock, phrase_id, kind == ADAPT, &profile, &sink);
    if (status == PYSV_OK) {
        status = write_revision(lock, kind, take_index, &profile, &sink);
        status = pysv_lock_resolve_write_error(lock, status);
    }
    if (status == PYSV_OK) {
        return pysv_store_commit(&lock->store, phrase_id);
    }
    (void)pysv_store_abandon(&lock->store);
    return status;
}

/* Tries each profile once, and returns whether any was converted. */
static bool run_migration_pass(pysv_lock_t *lock)
{
    bool has_progress = false;
    lock->migration_status = PYSV_OK;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const unsigned phrase_id = lock->store.journal.index.slots[i].phrase_id;
        pysv_profile_t profile;
        if (lock->store.journal.index.slots[i].word_count &&
            pysv_store_profile(&lock->store, phrase_id, &profile) == PYSV_OK &&
            pysv_lock_needs_migration(lock, &profile)) {
            /* Migration discards the profile's calibration, so the weights' must suit the policy.
             */
            pysv_status_t status = pysv_lock_check_policy(lock, NULL, 1);
            status = status == PYSV_OK ? update_profile(lock, phrase_id, MIGRATE, 0) : status;
            has_progress |= status == PYSV_OK;
            lock->migration_status = status == PYSV_OK ? lock->migration_status : status;
        }
    }
    return has_progress;
}

void pysv_lock_migrate_profiles(pysv_lock_t *lock)
{
    /* A converted profile frees its old pages, which may make room for one that did not fit. */
    while (run_migration_pass(lock) && lock->migration_status != PYSV_OK) {
    }
    pysv_lock_load_profiles(lock);
}

void pysv_lock_decay_wear_debt(pysv_lock_t *lock, uint32_t now_ms)
{
    uint32_t elapsed_ms = now_ms - lock->wear_update_ms;
    if (elapsed_ms > INT32_MAX) { /* a backward clock step */
        lock->wear_update_ms = now_ms;
    } else if (elapsed_ms >= HOUR_MS) {
        uint32_t hour_count = elapsed_ms / HOUR_MS;
        lock->wear_update_ms += hour_count * HOUR_MS;
        lock->wear_debt =
            (uint16_t)(lock->wear_debt > hour_count ? lock->wear_debt - hour_count : 0);
    }
}

void pysv_lock_adapt_profile(pysv_lock_t *lock)
{
    const unsigned phrase_id = lock->adaptation_id;
    lock->adaptation_id = PYSV_ANYONE;
    pysv_profile_t profile;
    if (lock->wear_debt > MAX_WEAR_DEBT - ADAPTATION_COST ||
        pysv_store_profile(&lock->store, phrase_id, &profile) != PYSV_OK ||
        pysv_check_adaptation(lock->sv, &profile, &lock->adaptation_result) != PYSV_OK) {
        return;
    }
    /* The cost is saved first, so that interrupted and failed rewrites count too. */
    lock->wear_debt += ADAPTATION_COST;
    if (pysv_lock_save_counters(lock, lock->limiter.failures) == PYSV_OK) {
        (void)update_profile(lock, phrase_id, ADAPT, 0);
    }
    pysv_lock_load_profiles(lock);
}

pysv_status_t pysv_lock_drop_take(pysv_lock_t *lock, unsigned user, unsigned take_index)
{
    if (!lock->in_setup) {
        return PYSV_NEEDS_SETUP;
    }
    (void)pysv_lock_stop(lock);
    pysv_status_t status = update_profile(lock, pysv_to_phrase_id(user), DROP_TAKE, take_index);
    pysv_lock_migrate_profiles(lock);
    return status;
}

pysv_status_t pysv_lock_discard_adapted(pysv_lock_t *lock, unsigned user)
{
    if (!lock->in_setup) {
        return PYSV_NEEDS_SETUP;
    }
    (void)pysv_lock_stop(lock);
    pysv_status_t status = pysv_store_has_profile(&lock->store, user) ? PYSV_OK : PYSV_NO_SUCH_USER;
    for (size_t i = 0; status == PYSV_OK && i < lock->profile_count; i++) {
        const unsigned phrase_id = lock->profile_ids[i];
        pysv_profile_t profile; /* opened again, because each update can move the others */
        if (pysv_id_selects_phrase(user, phrase_id) &&
            (status = pysv_store_profile(&lock->store, phrase_id, &profile)) == PYSV_OK &&
            pysv_count_adapted(&profile)) {
            status = update_profile(lock, phrase_id, DISCARD_ADAPTED, 0);
        }
    }
    pysv_lock_migrate_profiles(lock);
    return status;
}
