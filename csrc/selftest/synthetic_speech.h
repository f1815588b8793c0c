/* A seeded synthesizer of four fixed syllables, which the core accepts as speech. */
#ifndef PYSV_SYNTHETIC_SPEECH_H
#define PYSV_SYNTHETIC_SPEECH_H

#include <stdint.h>

#define PYSV_SYNTHETIC_SAMPLES 20480 /* at 16 kHz, with silence before and after */
#define PYSV_SYNTHETIC_FORMANTS 4

/* All zero but for `seed`, which varies the pitch and the noise. */
typedef struct {
    uint32_t seed;
    uint32_t noise;
    int32_t time, phase_hz, pulse;
    int32_t outputs[PYSV_SYNTHETIC_FORMANTS][2];
} pysv_synthetic_speech_t;

/* The next sample. */
int16_t pysv_synthesize_sample(pysv_synthetic_speech_t *synthesizer);

#endif
