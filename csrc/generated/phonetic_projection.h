/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_PHONETIC_PROJECTION_H
#define PYSV_GENERATED_PHONETIC_PROJECTION_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_PHONETIC_WIDTH 8
#define PYSV_PHONETIC_SPAN 2
#define PYSV_PHONETIC_MAX_ROWS 64
#define PYSV_PHONETIC_BAND 8
/* cffi: end */
#endif
