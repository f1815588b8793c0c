/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_LYNCH_VAD_H
#define PYSV_GENERATED_LYNCH_VAD_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_LYNCH_SPEECH_RATE_Q21 839
#define PYSV_LYNCH_NOISE_RATE_Q18 1024
#define PYSV_LYNCH_FLOOR_RATE_Q26 839
#define PYSV_LYNCH_SPEECH_RATIO_Q10 2048
#define PYSV_LYNCH_SILENCE_RATIO_Q10 1448
#define PYSV_LYNCH_MIN_LEVEL 8
/* cffi: end */
#endif
