/* A mel spectrum to its cepstrum. */
#ifndef PYSV_MFCC_H
#define PYSV_MFCC_H

#include <stddef.h>
#include <stdint.h>

#include "mel.h"

/* cffi: begin */
/* The first `count` (at most PYSV_MAX_CEPSTRA) terms of the orthonormal DCT-II of the PYSV_BANDS
 * values that pysv_compute_mel gives, from c0 up, in dB. */
void pysv_compute_mfcc(const int16_t *mel_q7, size_t count, int32_t *mfcc_q7);

/* Both stages on `frames` frames that start PYSV_HOP samples apart: `count` terms for each.
 * `samples` and `scratch` are as for pysv_compute_mel. */
void pysv_compute_mfcc_frames(const int16_t *samples, size_t frames, size_t count, int32_t *mfcc_q7,
                      void *scratch);
/* cffi: end */

#endif
