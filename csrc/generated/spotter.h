/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_SPOTTER_H
#define PYSV_GENERATED_SPOTTER_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_SPOTTER_BANDS 40
#define PYSV_SPOTTER_STRIDE 2
#define PYSV_SPOTTER_WIDTH 32
#define PYSV_SPOTTER_OUTPUT_ZERO 64
#define PYSV_SPOTTER_ROW_LENGTH 127
#define PYSV_SPOTTER_MAX_DELAY 3
/* cffi: end */
#endif
