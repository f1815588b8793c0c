/* Injects a fault at every flash operation of storing, replacing, deleting, abandoning and
 * counting, and further faults during recovery, on each flash part. Every change must be atomic. */
#include "../../csrc/lock/journal.h"
#include "nor.h"
#include "profiles.h"

#define PROFILE_COUNT 3

typedef enum { STORE, DELETE, ABANDON, SET_FAILURES, ACTION_COUNT } action_t;

/* The third id makes the journal alternate between its two entry formats. */
static const unsigned ids[PROFILE_COUNT] = {PYSV_PHRASE_ID(0, 0), PYSV_PHRASE_ID(1, 0),
                                            PYSV_PHRASE_ID(0, 1)};

static nor_t nor, nor_before, nor_after_cut;
static pysv_flash_t flash;
static pysv_store_t store, store_before;
static jmp_buf power_cut_target;

/* The store's content, and the change under test. */
static profile_blob_t blobs[PROFILE_COUNT], new_blob;
static uint16_t failures, new_failures;
static action_t action;
static unsigned target;

static long cut_count, recovery_cut_count, rollback_count, commit_count;

static pysv_status_t apply_change(void)
{
    pysv_sink_t sink;
    switch (action) {
    case STORE:
        return store_blob(&store, ids[target], &new_blob);
    case DELETE:
        return pysv_store_delete(&store, ids[target]);
    case ABANDON:
        if (pysv_store_draft(&store, 600, &sink) == PYSV_OK) {
            (void)sink.write(sink.context, blobs[target].bytes, 600);
        }
        return pysv_store_abandon(&store);
    default:
        return pysv_store_set_failures(&store, new_failures);
    }
}

static pysv_status_t mount_store(void)
{
    memset(&store, 0xA5, sizeof store);
    nor_power_up(&nor);
    OK(pysv_store_mount(&store, &flash));
    return PYSV_OK;
}

/* Cuts the power after `operation_count` flash operations. True if `run` finished before that. */
static bool run_until_power_cut(pysv_status_t (*run)(void), long operation_count)
{
    nor.operations_until_fault = operation_count;
    nor.power_cut_target = &power_cut_target;
    if (setjmp(power_cut_target)) {
        return false;
    }
    OK(run());
    nor.operations_until_fault = -1;
    return true;
}

static bool is_change_applied(void)
{
    return store_contains(&store, ids[target], &new_blob) &&
           pysv_store_failures(&store) == new_failures;
}

static void check_atomicity(void)
{
    for (unsigned i = 0; i < PROFILE_COUNT; i++) {
        CHECK(i == target || store_contains(&store, ids[i], &blobs[i]));
    }
    CHECK(is_change_applied() || (store_contains(&store, ids[target], &blobs[target]) &&
                                  pysv_store_failures(&store) == failures));
}

/* Outside the journal, only the pages of current profiles are programmed. */
static void check_no_stale_pages(void)
{
    const bool is_banked = pysv_journal_is_banked(&store.journal);
    size_t expected = is_banked && store.journal.newest_offset != store.journal.end, actual = 0;
    pysv_profile_t profile;
    for (unsigned i = 0; !is_banked && i < PROFILE_COUNT; i++) {
        if (pysv_store_profile(&store, ids[i], &profile) == PYSV_OK) {
            expected += PYSV_DIVIDE_UP(profile.size, flash.page);
        }
    }
    for (size_t offset = is_banked ? 0 : store.journal.end; offset < flash.size;
         offset += flash.page) {
        actual += !pysv_flash_is_page_erased(&flash, offset);
    }
    EQUAL(actual, expected);
}

static void recover_and_check(void)
{
    while (draw_random(2) &&
           !run_until_power_cut(mount_store, (long)draw_random(draw_random(2) ? 5 : 40))) {
        recovery_cut_count++;
    }
    /* Twice, because marginal cells may read differently the second time. */
    for (int boot = 0; boot < 2; boot++) {
        mount_store();
        check_atomicity();
    }
    check_no_stale_pages();
    /* The store is writable again, and the outcome is then permanent. */
    bool is_applied = is_change_applied();
    OK(pysv_store_set_failures(&store, pysv_store_failures(&store)));
    mount_store();
    check_atomicity();
    EQUAL(is_change_applied(), is_applied);
    ++*(is_applied ? &commit_count : &rollback_count);
}

static void choose_change(unsigned round)
{
    target = draw_random(PROFILE_COUNT);
    action = blobs[target].size ? (action_t)(round % ACTION_COUNT) : STORE;
    new_blob = blobs[target];
    new_failures = action == SET_FAILURES ? (uint16_t)(failures + 1) : failures;
    if (action == STORE) {
        /* Sometimes more than a page, where that takes at most 400 operations. */
        size_t large_size = flash.page * 3 / 2, small_size = flash.unit < 256 ? 100 : 900;
        bool is_large =
            large_size <= 400 * flash.unit && large_size < 8192 && !draw_random(4);
        generate_profile(&new_blob,
                         MIN_BLOB_SIZE + draw_random(is_large ? large_size : small_size));
    } else if (action == DELETE) {
        new_blob.size = 0;
    }
}

static void restore_state(void)
{
    nor_copy(&nor, &nor_before);
    store = store_before;
}

static void sweep_change(void)
{
    nor_copy(&nor_before, &nor);
    store_before = store;
    long operation = 0;
    for (; !run_until_power_cut(apply_change, operation); operation++, restore_state()) {
        cut_count++;
        recover_and_check();
        if (draw_random((size_t)operation + 1) == 0) {
            nor_copy(&nor_after_cut, &nor);
        }
        /* The same fault as an error that the callback returns, with the power still on. */
        restore_state();
        nor.operations_until_fault = operation;
        nor.power_cut_target = NULL;
        (void)apply_change();
        check_atomicity();
        OK(pysv_store_abandon(&store));
        recover_and_check();
    }
    CHECK(operation > 0 && is_change_applied());
    if (action != SET_FAILURES) {
        check_no_stale_pages();
    }
    /* Continue from the completed change, or from the state after one of the cuts. */
    if (draw_random(2)) {
        nor_copy(&nor, &nor_after_cut);
        mount_store();
    }
    if (is_change_applied()) {
        blobs[target] = new_blob;
        failures = new_failures;
    }
}

/* argv[1], if given, multiplies the number of cuts. */
int main(int argc, char **argv)
{
    const long scale = argc > 1 ? atol(argv[1]) : 1;
    for (size_t i = 0; i < COUNT(nor_parts); i++) {
        const bool is_banked = nor_parts[i].page > PYSV_MAX_SMALL_PAGE;
        flash = nor_init(&nor, is_banked ? 3 : 12, nor_parts[i]);
        memset(blobs, 0, sizeof blobs);
        failures = 0;
        cut_count = recovery_cut_count = rollback_count = commit_count = 0;
        mount_store();
        for (unsigned round = 0; round < 8 || cut_count < scale * (is_banked ? 200 : 800);
             round++) {
            choose_change(round);
            sweep_change();
        }
        CHECK(rollback_count > 20 && commit_count > 20 && recovery_cut_count > 20);
        printf("%s: %ld cuts, as many errors, %ld cuts in recovery\n", nor_parts[i].name, cut_count,
               recovery_cut_count);
    }
    return 0;
}
