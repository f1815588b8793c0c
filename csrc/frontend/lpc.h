/* A windowed frame to its linear predictor, and that to its cepstrum. */
#ifndef PYSV_LPC_H
#define PYSV_LPC_H

#include <stdint.h>

#include "../generated/paper_features.h"

/* cffi: begin */
/* PYSV_FRAME samples, at any scale, to PYSV_LPC_ORDER + 1 lags. The first, which includes a small
 * noise floor, lies in [2^28, 2^29); the rest are in the same units. */
void pysv_compute_autocorrelation(const int16_t *windowed, int32_t *r);

/* Converts the lags `r` to a[1] to a[p] of the filter 1 + sum a[k] z^-k, by Levinson-Durbin. */
void pysv_solve_levinson(const int32_t *r, int32_t *a_q23);

/* Converts the predictor to the cepstrum c[1] to c[p]. */
void pysv_compute_lpcc(const int32_t *a_q23, int32_t *c_q23);
/* cffi: end */

#endif
