/* An in-place, 16-bit real FFT of one frame. */
#ifndef PYSV_FFT_H
#define PYSV_FFT_H

#include <stdint.h>

#include "../generated/params.h"

/* cffi: begin */
/* PYSV_FRAME real values, each above -2^15, to bins 1 to 255 of their DFT, times the returned
 * gain / 2^20. Bin k is the pair (real, imaginary) whose index is k with its eight bits reversed.
 * The gain makes the bins' powers add up to just under 2^30. `x` is 4-byte aligned. */
uint32_t pysv_compute_fft(int16_t *x);
/* cffi: end */

#endif
