/* Adding and removing users: guided enrollment, installation of a profile, and deletion. */
#ifndef PYSV_LOCK_ENROLLMENT_H
#define PYSV_LOCK_ENROLLMENT_H

#include "../include/pysv.h"

/* Advances the guided enrollment by an utterance that ended with `status`, and fills in `event`. */
void pysv_lock_continue_enrollment(pysv_lock_t *lock, pysv_status_t status, pysv_event_t *event);

#endif
