/* Interpolates clipped peaks, whose distortion would raise the spectral minima. */
#ifndef PYSV_DECLIP_H
#define PYSV_DECLIP_H

#include <stdint.h>

/* cffi: begin */
/* pysv_compute_mel of the declipped frame. `frame` is modified in place and then restored, except
 * that the samples of a clipped frame may lose their least significant bit. */
void pysv_compute_declipped_mel(int16_t *frame, int16_t *mel_q7, void *scratch);
/* cffi: end */

#endif
