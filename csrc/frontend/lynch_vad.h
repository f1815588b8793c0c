/* Silence removal after Lynch, Josenhans and Crochiere: a slow peak tracker is compared with the
 * floor of a fast one, sample by sample and with no delay. */
#ifndef PYSV_LYNCH_VAD_H
#define PYSV_LYNCH_VAD_H

#include <stdbool.h>
#include <stdint.h>

/* cffi: begin */
typedef struct {
    uint32_t speech_q10, noise_q10, floor_q10; /* of |20 x[k] - 19 x[k-1]|, which is below 2^21 */
    uint32_t rise_q26;                         /* the floor's fractional increment */
    int16_t last;
    bool started, speaking;
} pysv_lynch_vad_t;

void pysv_lynch_vad_init(pysv_lynch_vad_t *lynch);

/* Processes PYSV_HOP samples. Returns whether they end in speech. */
bool pysv_lynch_vad_process(pysv_lynch_vad_t *lynch, const int16_t *hop);
/* cffi: end */

#endif
