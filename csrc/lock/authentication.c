#include "authentication.h"

#include "journal.h"
#include "task.h"

void pysv_lock_authenticate(pysv_lock_t *lock, const pysv_attempt_t *attempt, uint32_t now_ms,
                            pysv_event_t *event)
{
    const pysv_result_t *result = &attempt->result;
    /* A bandwidth mismatch was scored, so it counts as a rejection. */
    event->status = attempt->status == PYSV_OTHER_BANDWIDTH ? PYSV_OK : attempt->status;
    /* A prompt was allowed and counted as a failure when it was drawn. */
    const bool is_counted = pysv_has_prompt(lock->sv);
    if (event->status == PYSV_OK && !is_counted && pysv_limiter_wait_ms(&lock->limiter, now_ms)) {
        event->status = PYSV_LOCKED_OUT;
    }
    if (event->status != PYSV_OK) {
        return;
    }
    /* An accept and a reject cause the same flash operations, and the same event if those fail. */
    const uint8_t phrase_id = lock->profile_ids[attempt->profile_index];
    pysv_limiter_t limiter = lock->limiter;
    if (result->accepted || !is_counted) {
        pysv_limiter_count(&limiter, result->accepted, now_ms);
    }
    lock->wear_debt = (uint16_t)(lock->wear_debt - (lock->wear_debt > 0));
    event->status = pysv_lock_save_counters(lock, limiter.failures);
    if (event->status != PYSV_OK) {
        return;
    }
    lock->limiter = limiter;
    lock->saved_failures = limiter.failures;
    event->kind = result->accepted ? PYSV_EVENT_ACCEPTED : PYSV_EVENT_REJECTED;
    if (result->accepted) {
        event->user = (uint8_t)PYSV_GET_USER(phrase_id);
        event->phrase = (uint8_t)PYSV_GET_PHRASE(phrase_id);
        lock->adaptation_id = lock->is_adaptive ? phrase_id : PYSV_ANYONE;
        lock->adaptation_result = *result;
    }
    if (lock->in_setup) {
        event->score_q16 = result->score_q16;
        event->threshold_q16 = result->threshold_q16;
    }
}
