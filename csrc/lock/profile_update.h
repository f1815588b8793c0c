/* Rewrites stored profiles without an enrollment: migration, adaptation and removal of takes. Each
 * rewrite is one atomic replace in the store, so a power cut or a full store keeps the old profile.
 */
#ifndef PYSV_LOCK_PROFILE_UPDATE_H
#define PYSV_LOCK_PROFILE_UPDATE_H

#include "../include/pysv.h"

/* Converts every profile of an earlier extractor that can be converted, and reloads the profiles.
 * The listener must be stopped. lock->migration_status records the last failure. */
void pysv_lock_migrate_profiles(pysv_lock_t *lock);

/* Lowers lock->wear_debt by one for each full hour up to `now_ms`. */
void pysv_lock_decay_wear_debt(pysv_lock_t *lock, uint32_t now_ms);

/* Adds the session's utterance to the profile lock->adaptation_id, if the wear budget allows. */
void pysv_lock_adapt_profile(pysv_lock_t *lock);

#endif
