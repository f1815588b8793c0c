/* Exponential backoff after failed attempts. It subtracts elapsed time instead of storing a
 * deadline, so the clock may wrap. */
#include "../include/pysv.h"

#define FAILURES_WITHOUT_LOCKOUT 4u
#define FIRST_WAIT_MS UINT32_C(30000)
#define MAX_DOUBLINGS 7u
#define MAX_WAIT_MS (FIRST_WAIT_MS << MAX_DOUBLINGS) /* 64 minutes */

static uint32_t compute_lockout_ms(uint16_t failures)
{
    if (failures <= FAILURES_WITHOUT_LOCKOUT) {
        return 0;
    }
    unsigned doublings = failures - FAILURES_WITHOUT_LOCKOUT - 1;
    return doublings < MAX_DOUBLINGS ? FIRST_WAIT_MS << doublings : MAX_WAIT_MS;
}

void pysv_limiter_init(pysv_limiter_t *limiter, uint16_t failures, uint32_t now_ms)
{
    *limiter = (pysv_limiter_t){failures, compute_lockout_ms(failures), now_ms, 0};
}

uint32_t pysv_limiter_wait_ms(pysv_limiter_t *limiter, uint32_t now_ms)
{
    uint32_t elapsed_ms = now_ms - limiter->last_update_ms;
    limiter->last_update_ms = now_ms;
    /* A backward clock step would otherwise count as about 49 days. */
    elapsed_ms = elapsed_ms <= INT32_MAX ? elapsed_ms : 0;
    limiter->wait_ms -= elapsed_ms < limiter->wait_ms ? elapsed_ms : limiter->wait_ms;
    /* The count decays so that rare false triggers do not accumulate. The maximum lockout already
     * allows an attacker one attempt in this period. */
    limiter->decay_ms += elapsed_ms;
    for (; limiter->failures && limiter->decay_ms >= MAX_WAIT_MS; limiter->failures--) {
        limiter->decay_ms -= MAX_WAIT_MS;
    }
    limiter->decay_ms = limiter->failures ? limiter->decay_ms : 0;
    return limiter->wait_ms;
}

void pysv_limiter_count(pysv_limiter_t *limiter, bool accepted, uint32_t now_ms)
{
    (void)pysv_limiter_wait_ms(limiter, now_ms);
    uint16_t incremented = (uint16_t)(limiter->failures + (limiter->failures < UINT16_MAX));
    limiter->failures = accepted ? 0 : incremented;
    limiter->wait_ms = compute_lockout_ms(limiter->failures);
}
