/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_CODEBOOK_H
#define PYSV_GENERATED_CODEBOOK_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_GOLDEN_Q32 2654435769
#define PYSV_RESERVOIR_PRIORITY_COUNT 240
#define PYSV_MAX_CENTROIDS 256
#define PYSV_MAX_TRAINING_ROWS 8388608
#define PYSV_MAX_PASSES 300
#define PYSV_TOLERANCE_Q16 128
#define PYSV_POWER_STEPS 3
#define PYSV_VQIT_FIRST_SHARPNESS 4
#define PYSV_VQIT_LAST_SHARPNESS 15
/* cffi: end */
#endif
