/* The store's calls that only the lock uses. */
#ifndef PYSV_STORE_H
#define PYSV_STORE_H

#include "../include/pysv.h"

/* Whether `id` is a user number or a PYSV_PHRASE_ID within the limits. */
bool pysv_store_is_valid_id(unsigned id);

/* Converts a user number to the id of that user's phrase 0. A PYSV_PHRASE_ID is unchanged. */
unsigned pysv_to_phrase_id(unsigned id);

/* Whether `id`, a user number, a PYSV_PHRASE_ID or PYSV_ANYONE, includes this phrase. */
bool pysv_id_selects_phrase(unsigned id, unsigned phrase_id);

/* Whether the slot, or any slot of the store, holds a profile that `id` selects. */
bool pysv_slot_matches_id(const pysv_slot_t *slot, unsigned id);
bool pysv_store_has_profile(const pysv_store_t *store, unsigned id);

/* The index of the slot that a commit for `id` would fill, or PYSV_MAX_PROFILES if none is free. */
unsigned pysv_store_select_slot(const pysv_store_t *store, unsigned id);

/* Programs the draft's buffered bytes and opens it as a profile. It accepts no further bytes. */
pysv_status_t pysv_store_finalize_draft(pysv_store_t *store, pysv_profile_t *profile);

/* Writes both counters in one journal entry, even if they are unchanged. */
pysv_status_t pysv_store_set_counters(pysv_store_t *store, uint16_t failures, uint16_t wear_debt);

#endif
