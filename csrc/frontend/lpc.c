#include "lpc.h"

#include "../base/compiler.h"
#include "../generated/params.h"

/* The sum over i of x[i] x[i + lag]: below 2^40. Each product fits 32 bits. */
PYSV_INLINE int64_t compute_lag_product(const int16_t *x, unsigned lag)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < PYSV_FRAME - lag; i++) {
        sum += (int32_t)x[i] * x[i + lag];
    }
    return sum;
}

PYSV_HOT void pysv_compute_autocorrelation(const int16_t *windowed, int32_t *r)
{
    /* Scaling by 2^14 resolves the noise floor at any level. The 1 keeps silence positive. */
    int64_t energy = compute_lag_product(windowed, 0) * ((1 << PYSV_LPC_FLOOR_BITS) + 1) + 1;
    int64_t gain = 1 << PYSV_LPC_FLOOR_BITS;
    unsigned shift = 0;
    for (; energy < 1 << 28; energy *= 2) {
        gain *= 2;
    }
    for (; energy >= 1 << 29; energy /= 2) {
        shift++;
    }

    r[0] = (int32_t)energy;
    for (unsigned lag = 1; lag <= PYSV_LPC_ORDER; lag++) {
        r[lag] = (int32_t)(compute_lag_product(windowed, lag) * gain >> shift);
    }
}

static int32_t multiply_q30(int32_t x, int32_t factor_q30)
{
    return (int32_t)(((int64_t)x * factor_q30 + (1 << 29)) >> 30);
}

/* The floor keeps every eigenvalue above 2^-14 r[0], far above the rounding error. So the error
 * stays above 2^13, each reflection is below 1, and the predictor's norm is at most 2^7. */
void pysv_solve_levinson(const int32_t *r, int32_t *a_q23)
{
    int32_t error = r[0];
    for (unsigned m = 0; m < PYSV_LPC_ORDER; m++) {
        int64_t residual_q23 = (int64_t)r[m + 1] * (1 << 23);
        for (unsigned k = 0; k < m; k++) {
            residual_q23 += (int64_t)a_q23[k] * r[m - k];
        }
        int32_t reflection_q30 = (int32_t)(residual_q23 * -128 / error);

        for (unsigned k = 0; 2 * k < m; k++) {
            int32_t low_q23 = a_q23[k], high_q23 = a_q23[m - 1 - k];
            a_q23[k] = low_q23 + multiply_q30(high_q23, reflection_q30);
            a_q23[m - 1 - k] = high_q23 + multiply_q30(low_q23, reflection_q30);
        }
        a_q23[m] = multiply_q30(1 << 23, reflection_q30);
        error -= multiply_q30(error, multiply_q30(reflection_q30, reflection_q30));
    }
}

/* The recursion runs on m c[m], which needs no division. That is the sum of the poles' mth powers,
 * so it is at most p = 2^4. */
void pysv_compute_lpcc(const int32_t *a_q23, int32_t *c_q23)
{
    for (int32_t m = 0; m < PYSV_LPC_ORDER; m++) {
        int64_t sum_q46 = (int64_t)a_q23[m] * ((m + 1) << 23);
        for (int32_t k = 0; k < m; k++) {
            sum_q46 += (int64_t)a_q23[k] * c_q23[m - 1 - k];
        }
        c_q23[m] = (int32_t)(((1 << 22) - sum_q46) >> 23);
    }
    for (int32_t m = 1; m < PYSV_LPC_ORDER; m++) {
        c_q23[m] /= m + 1;
    }
}
