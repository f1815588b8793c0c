/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_MAP_ADAPTATION_H
#define PYSV_GENERATED_MAP_ADAPTATION_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_MAP_WIDTH 20
#define PYSV_MAP_CODEWORD_COUNT 64
#define PYSV_MAP_COHORT_COUNT 12
#define PYSV_MAP_BLOCK_FRAMES 128
#define PYSV_MAP_DYNAMIC_RANGE 120
#define PYSV_MAP_RELEVANCE 2
#define PYSV_MAP_HALF_LIFE_BITS 9
#define PYSV_MAP_PRUNING_BEAM 8
#define PYSV_MAP_MAX_OCCUPANCY 128
/* cffi: end */
#endif
