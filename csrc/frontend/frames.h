/* DC removal, pre-emphasis and windowing of one frame. */
#ifndef PYSV_FRAMES_H
#define PYSV_FRAMES_H

#include <stdint.h>

#include "../generated/params.h"

/* cffi: begin */
/* Removes the DC of PYSV_FRAME samples, then applies pre-emphasis and the Hamming window.
 * The result is in block floating point: out[i] / 2^(return value) sample units, with every
 * |out[i]| below 2^15. Both arrays are 4-byte aligned. */
int pysv_apply_window(const int16_t *frame, int16_t *out);
/* cffi: end */

#endif
