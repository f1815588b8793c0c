/* Detects a broken audio driver from the first speech frames of an utterance. Such a signal can
 * pass for speech, but its artifacts make every speaker alike. */
#ifndef PYSV_SIGNAL_CHECK_H
#define PYSV_SIGNAL_CHECK_H

#include "../include/pysv.h"
#include "neural_vad.h"

/* cffi: begin */
/* Zeroed when an utterance begins. */
typedef struct {
    uint32_t slope_sums[4];  /* of |x[n + 1] - x[n]|, by n modulo 4; each below 2^28 */
    int32_t speed_scores[2]; /* high for speech at twice, and at half, its natural speed */
    uint16_t frame_count, wrap_count;
} pysv_signal_check_t;

/* Adds a frame of speech, which `vad` has just processed. */
void pysv_signal_check_add(pysv_signal_check_t *check, const int16_t *frame,
                           const pysv_neural_vad_t *vad);

/* PYSV_BROKEN_SIGNAL, PYSV_WRONG_CLOCK or PYSV_OK. */
pysv_status_t pysv_signal_check_get_status(const pysv_signal_check_t *check);
/* cffi: end */

#endif
