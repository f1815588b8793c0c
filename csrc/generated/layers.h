/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_LAYERS_H
#define PYSV_GENERATED_LAYERS_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_LAYERS_MAX_ACTIVATION 127
#define PYSV_LAYERS_MAX_COUNT 8
#define PYSV_LAYERS_MAX_STRIDE 4
#define PYSV_LAYERS_MAX_SPAN 8
#define PYSV_LAYERS_MAX_CHANNELS 256
#define PYSV_LAYERS_MAX_WIDTH 512
#define PYSV_LAYERS_WIDTH_MULTIPLE 16
/* cffi: end */
#endif
