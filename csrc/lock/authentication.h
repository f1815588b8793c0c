/* Counts an attempt. Its result is in flash before any event reveals it. */
#ifndef PYSV_LOCK_AUTHENTICATION_H
#define PYSV_LOCK_AUTHENTICATION_H

#include "../include/pysv.h"

/* Applies the rate limiter to the listener's attempt, saves the count and fills in `event`, which
 * arrives as PYSV_EVENT_REFUSED. */
void pysv_lock_authenticate(pysv_lock_t *lock, const pysv_attempt_t *attempt, uint32_t now_ms,
                            pysv_event_t *event);

#endif
