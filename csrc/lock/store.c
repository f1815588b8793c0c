/* Profiles in flash, copy-on-write: a draft is written to free pages, one journal entry commits it,
 * and then every page that the index does not refer to is erased. */
#include "store.h"

#include "../base/bytes.h"
#include "journal.h"

/* The largest multiple of the largest program unit that a slot's 16-bit word count can describe. */
#define MAX_PROFILE_SIZE ((size_t)511 * PYSV_MAX_FLASH_UNIT)
#define NO_DRAFT PYSV_BAD_ORDER

/* ---- Slots ---- */

unsigned pysv_to_phrase_id(unsigned id) { return id < PYSV_USERS ? PYSV_PHRASE_ID(id, 0) : id; }

bool pysv_store_is_valid_id(unsigned id)
{
    return PYSV_GET_USER(id) < PYSV_USERS &&
           PYSV_GET_PHRASE(pysv_to_phrase_id(id)) < PYSV_MAX_PHRASES;
}

bool pysv_id_selects_phrase(unsigned id, unsigned phrase_id)
{
    return id == PYSV_ANYONE || id == phrase_id || id == PYSV_GET_USER(phrase_id);
}

bool pysv_slot_matches_id(const pysv_slot_t *slot, unsigned id)
{
    return slot->word_count && pysv_id_selects_phrase(id, slot->phrase_id);
}

bool pysv_store_has_profile(const pysv_store_t *store, unsigned id)
{
    bool is_found = false;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        is_found |= pysv_slot_matches_id(&store->journal.index.slots[i], id);
    }
    return is_found;
}

unsigned pysv_store_select_slot(const pysv_store_t *store, unsigned id)
{
    unsigned selected = PYSV_MAX_PROFILES;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &store->journal.index.slots[i];
        bool is_available = !slot->word_count || pysv_slot_matches_id(slot, id);
        /* The basic journal format requires user n in slot n. */
        selected = is_available && selected != PYSV_GET_USER(id) ? i : selected;
    }
    return selected;
}

unsigned pysv_store_users(const pysv_store_t *store)
{
    unsigned user_mask = 0;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &store->journal.index.slots[i];
        user_mask |= slot->word_count ? 1u << PYSV_GET_USER(slot->phrase_id) : 0;
    }
    return user_mask;
}

pysv_status_t pysv_store_profile(const pysv_store_t *store, unsigned user, pysv_profile_t *profile)
{
    const pysv_journal_t *journal = &store->journal;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &journal->index.slots[i];
        if (slot->word_count && slot->phrase_id == pysv_to_phrase_id(user)) {
            size_t offset = pysv_slot_get_offset(journal, slot), size = pysv_slot_get_size(slot);
            return pysv_flash_is_readable(&journal->flash, offset, size)
                       ? pysv_profile_open(profile, journal->flash.bytes + offset, size)
                       : PYSV_DAMAGED;
        }
    }
    return PYSV_NO_SUCH_USER;
}

/* ---- Garbage collection ---- */

/* The offset of the first free page at or after `offset` that is not erased, or the region's size.
 */
static size_t find_stale_page(const pysv_journal_t *journal, size_t offset)
{
    const pysv_flash_t *flash = &journal->flash;
    while (offset < flash->size && (!pysv_journal_is_page_free(journal, offset) ||
                                    pysv_flash_is_page_erased(flash, offset))) {
        offset += flash->page;
    }
    return offset;
}

pysv_status_t pysv_store_abandon(pysv_store_t *store)
{
    pysv_journal_t *journal = &store->journal;
    const pysv_flash_t *flash = &journal->flash;
    store->status = NO_DRAFT;
    pysv_zero(store->block, sizeof store->block);
    size_t offset = find_stale_page(journal, 0);
    if (offset == flash->size) {
        return PYSV_OK;
    }
    if (pysv_journal_sync(journal) != PYSV_OK) {
        return PYSV_FLASH_FAILED;
    }
    pysv_status_t status = PYSV_OK;
    /* The sync may have moved the profiles to another bank, so that scan starts again. */
    offset = pysv_journal_is_banked(journal) ? 0 : offset;
    for (; (offset = find_stale_page(journal, offset)) < flash->size; offset += flash->page) {
        status = pysv_flash_erase(flash, offset) == PYSV_OK ? status : PYSV_FLASH_FAILED;
    }
    return status;
}

pysv_status_t pysv_store_mount(pysv_store_t *store, const pysv_flash_t *flash)
{
    pysv_status_t status = pysv_journal_open(&store->journal, flash);
    if (status == PYSV_OK) {
        /* A page that fails to erase must not lock the users out. The next change reports it. */
        (void)pysv_store_abandon(store);
    } else {
        pysv_zero(store, sizeof *store); /* no users, no capacity and no flash callbacks */
        store->status = NO_DRAFT;
    }
    return status;
}

/* ---- Drafts ---- */

/* Programs the last `count` bytes of the draft, which are buffered in store->block. */
static void program_block(pysv_store_t *store, size_t count)
{
    const pysv_flash_t *flash = &store->journal.flash;
    size_t offset = store->draft_offset + store->draft_size - count;
    /* Even a page that reads as erased: a power cut can leave marginal cells. A bank has been
     * erased by pysv_journal_reserve_bank. */
    if (offset % flash->page == 0 && !pysv_journal_is_banked(&store->journal)) {
        store->status = pysv_flash_erase(flash, offset);
    }
    if (store->status == PYSV_OK) {
        count = pysv_round_up(count, flash->unit);
        store->status = pysv_flash_program(flash, offset, store->block, count);
    }
    pysv_zero(store->block, sizeof store->block);
}

static bool append_to_draft(void *context, const uint8_t *data, size_t size)
{
    pysv_store_t *store = context;
    const size_t block_size = pysv_flash_get_block_size(&store->journal.flash);
    if (store->status == PYSV_OK && size > store->draft_capacity - store->draft_size) {
        store->status = PYSV_NO_ROOM;
    }
    for (size_t i = 0; i < size && store->status == PYSV_OK; i++) {
        ((uint8_t *)store->block)[store->draft_size++ & (block_size - 1)] = data[i];
        if (!(store->draft_size & (block_size - 1))) {
            program_block(store, block_size);
        }
    }
    return store->status == PYSV_OK;
}

/* Paged layout: selects the first run of free pages that holds `size` bytes, or else the longest.
 * The search starts after the profile that was written last, for wear leveling. */
static pysv_status_t reserve_pages(pysv_store_t *store, size_t size)
{
    const pysv_journal_t *journal = &store->journal;
    const pysv_flash_t *flash = &journal->flash;
    size_t start = journal->index.next_page * flash->page;
    store->draft_capacity = 0;
    for (size_t i = journal->end; i < flash->size; i += flash->page, start += flash->page) {
        start = start < journal->end || start >= flash->size ? journal->end : start;
        size_t end = start;
        while (end < flash->size && pysv_journal_is_page_free(journal, end)) {
            end += flash->page;
        }
        if (end - start > store->draft_capacity) {
            store->draft_offset = start;
            store->draft_capacity = end - start;
            if (store->draft_capacity >= size) {
                break;
            }
        }
    }
    return store->draft_capacity ? PYSV_OK : PYSV_NO_ROOM;
}

pysv_status_t pysv_store_draft(pysv_store_t *store, size_t size, pysv_sink_t *sink)
{
    pysv_journal_t *journal = &store->journal;
    pysv_status_t status = pysv_store_abandon(store);
    if (status == PYSV_OK) {
        status =
            pysv_journal_is_banked(journal)
                ? pysv_journal_reserve_bank(journal, &store->draft_offset, &store->draft_capacity)
                : reserve_pages(store, size);
    }
    if (status != PYSV_OK) {
        return status;
    }
    if (store->draft_capacity > MAX_PROFILE_SIZE) {
        store->draft_capacity = MAX_PROFILE_SIZE;
    }
    store->draft_size = 0;
    store->status = PYSV_OK;
    *sink = (pysv_sink_t){append_to_draft, store, journal->flash.bytes + store->draft_offset,
                          store->draft_capacity, pysv_flash_get_block_size(&journal->flash)};
    return PYSV_OK;
}

pysv_status_t pysv_store_finalize_draft(pysv_store_t *store, pysv_profile_t *profile)
{
    const pysv_flash_t *flash = &store->journal.flash;
    if (store->status == PYSV_OK && store->draft_size < store->draft_capacity) {
        size_t buffered_size = store->draft_size % pysv_flash_get_block_size(flash);
        if (buffered_size) {
            program_block(store, buffered_size);
        }
    }
    if (store->status != PYSV_OK) {
        return store->status;
    }
    store->draft_capacity = store->draft_size; /* so that a second call programs nothing */
    return pysv_profile_open(profile, flash->bytes + store->draft_offset, store->draft_size);
}

/* ---- Index updates ---- */

/* The current index without the profiles that `id` selects. */
static pysv_index_t copy_index_without(const pysv_store_t *store, unsigned id)
{
    pysv_index_t index = store->journal.index;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        if (pysv_slot_matches_id(&index.slots[i], id)) {
            index.slots[i] = (pysv_slot_t){0, 0, 0};
        }
    }
    return index;
}

/* Makes `index` current, and erases the pages that it no longer refers to. */
static pysv_status_t commit_index(pysv_store_t *store, const pysv_index_t *index)
{
    pysv_journal_t *journal = &store->journal;
    journal->redundancy = 0;
    pysv_status_t status = pysv_journal_append(journal, index);
    if (status == PYSV_OK) {
        status = pysv_journal_sync(journal);
    }
    pysv_status_t erase_status = pysv_store_abandon(store);
    return status == PYSV_OK ? erase_status : status;
}

pysv_status_t pysv_store_commit(pysv_store_t *store, unsigned user)
{
    const pysv_journal_t *journal = &store->journal;
    const unsigned slot_index = pysv_store_select_slot(store, user);
    pysv_profile_t profile;
    pysv_status_t status = !pysv_store_is_valid_id(user) ? PYSV_BAD_ARGUMENT
                           : slot_index == PYSV_MAX_PROFILES
                               ? PYSV_NO_ROOM
                               : pysv_store_finalize_draft(store, &profile);
    if (status != PYSV_OK) {
        (void)pysv_store_abandon(store);
        return status;
    }
    pysv_index_t index = copy_index_without(store, user);
    index.slots[slot_index] =
        (pysv_slot_t){(uint16_t)(store->draft_offset / journal->allocation_size),
                      (uint16_t)(store->draft_size / 4), (uint8_t)pysv_to_phrase_id(user)};
    index.next_page =
        (uint16_t)((store->draft_offset + store->draft_size - 1) / journal->flash.page + 1);
    return commit_index(store, &index);
}

pysv_status_t pysv_store_delete(pysv_store_t *store, unsigned user)
{
    pysv_journal_t *journal = &store->journal;
    if (!pysv_store_has_profile(store, user) || user == PYSV_ANYONE) {
        return PYSV_NO_SUCH_USER;
    }
    if (pysv_journal_is_banked(journal)) {
        pysv_journal_close_segment(
            journal); /* the other profiles move, so this bank can be erased */
    }
    pysv_index_t index = copy_index_without(store, user);
    return commit_index(store, &index);
}

uint16_t pysv_store_failures(const pysv_store_t *store) { return store->journal.index.failures; }

pysv_status_t pysv_store_set_counters(pysv_store_t *store, uint16_t failures, uint16_t wear_debt)
{
    pysv_journal_t *journal = &store->journal;
    /* In the banked layout, the entry would open the bank that an open draft occupies. */
    if (!journal->flash.size || (pysv_journal_is_banked(journal) && store->status != NO_DRAFT)) {
        return PYSV_BAD_ORDER;
    }
    pysv_index_t index = journal->index;
    index.failures = failures;
    index.wear_debt = wear_debt;
    return pysv_journal_append(journal, &index);
}

pysv_status_t pysv_store_set_failures(pysv_store_t *store, uint16_t failures)
{
    return pysv_store_set_counters(store, failures, store->journal.index.wear_debt);
}
