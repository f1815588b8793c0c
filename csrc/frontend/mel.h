/* One frame of samples to its mel spectrum. */
#ifndef PYSV_MEL_H
#define PYSV_MEL_H

#include <stdint.h>

#include "../generated/params.h"

/* cffi: begin */
#define PYSV_MEL_SCRATCH 1024

/* PYSV_FRAME raw samples to PYSV_BANDS powers in dB over one squared sample unit, 0 to 147.
 * `scratch` is PYSV_MEL_SCRATCH bytes. It and `frame` are 4-byte aligned. */
void pysv_compute_mel(const int16_t *frame, int16_t *mel_q7, void *scratch);
/* cffi: end */

#endif
