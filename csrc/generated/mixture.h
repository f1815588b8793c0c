/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_MIXTURE_H
#define PYSV_GENERATED_MIXTURE_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_MAX_MIXTURE_WIDTH 64
#define PYSV_VARIANCE_SMOOTHING_DIVISOR 64
#define PYSV_MIN_VARIANCE_Q16 16384
#define PYSV_OUTLIER_BITS 8
#define PYSV_TYPICAL_BITS 4
#define PYSV_UNCERTAINTY_BITS 96
#define PYSV_FITTED_SIZE_BITS 5
#define PYSV_COARSE_BITS 2
#define PYSV_MAX_SCORE_BITS 4096
#define PYSV_LOG2_E_Q16 94548
#define PYSV_LOG2_PI_LOG2_E_Q16 142886
/* cffi: end */
#endif
