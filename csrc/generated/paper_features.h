/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_PAPER_FEATURES_H
#define PYSV_GENERATED_PAPER_FEATURES_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_PAPER_WIDTH 16
#define PYSV_LPC_ORDER 16
#define PYSV_LPC_FLOOR_BITS 14
#define PYSV_COHORT_FRAMES 64
#define PYSV_SPACING_SIZE 32
#define PYSV_COVERAGE_RATIO_Q4 24
#define PYSV_SIZE_STEPS 9
#define PYSV_VQ_MIN_CALIBRATED_FRAMES 12
#define PYSV_VQ_DTW_MIN_CALIBRATED_FRAMES 128
#define PYSV_PAPER_MFCC_COUNT 13
#define PYSV_MFCC_SCALE_Q4 13
#define PYSV_LPCC_SCALE_Q4 640
#define PYSV_LPC_SCALE_Q4 384
/* cffi: end */
#endif
