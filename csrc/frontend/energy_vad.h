/* The streaming energy VAD. It uses only the signal level, so silence costs no FFT. It favors false
 * positives: frame selection removes them once the speech level is known. */
#ifndef PYSV_ENERGY_VAD_H
#define PYSV_ENERGY_VAD_H

#include "../generated/energy_vad.h"
#include "../generated/params.h"
#include "../include/pysv.h"

/* cffi: begin */
/* Levels are in half dB, 0 to 217; an amplitude of 1 is at PYSV_ENERGY_VAD_UNIT_LEVEL. */
typedef struct {
    uint32_t last_sum; /* of absolute differences in the previous hop */
    uint8_t level, floor, peak;
    uint8_t window_minima[PYSV_ENERGY_VAD_WINDOW_COUNT];
    uint8_t recent_levels[PYSV_ENERGY_VAD_ONSET_FRAMES];
    uint8_t window_frame_count; /* frames in the newest window */
    uint8_t hangover_count;     /* frames that will be active at any level */
    uint8_t strong_frame_count; /* consecutive */
    uint8_t weak_frame_count;   /* frames since the last sustained sound */
    uint8_t activity;           /* a pysv_activity_t */
    bool has_last_sum;
} pysv_energy_vad_t;

void pysv_energy_vad_init(pysv_energy_vad_t *vad);

/* Whether `frame` may be speech. Consecutive frames overlap by half. `frame` is 4-byte aligned. */
bool pysv_energy_vad_process(pysv_energy_vad_t *vad, const int16_t *frame);
/* cffi: end */

#endif
