/* 2^-x by table. */
#ifndef PYSV_EXPONENTIAL_H
#define PYSV_EXPONENTIAL_H

#include "../generated/exponential.h"

#define PYSV_EXP2_MAX_Q6 (12 * 64)

/* x_q6 is at most PYSV_EXP2_MAX_Q6. The result is less than 1.5 steps off. */
static inline uint32_t pysv_exp2_q12(uint32_t x_q6)
{
    return (uint32_t)exp2_q12[x_q6 & 63] >> (x_q6 >> 6);
}

#endif
