/* The recent sound of a stream: for each step, its mel rows, its spotter row and its VAD outputs.
 * Silence is not stored. The oldest step has index 0. */
#ifndef PYSV_STEP_HISTORY_H
#define PYSV_STEP_HISTORY_H

#include "../generated/stream.h"
#include "spotter.h"

#define PYSV_HISTORY_FRAMES (PYSV_STREAM_HISTORY_STEPS * PYSV_SPOTTER_STRIDE)

/* In place of the neural VAD's output, for a frame that did not pass the energy VAD. */
#define PYSV_INACTIVE_LOGIT INT8_MIN

typedef struct {
    uint16_t time; /* the index of its first frame, modulo 2^16 */
    uint8_t levels[PYSV_SPOTTER_STRIDE], floor; /* from the energy VAD */
    int8_t speech_logits_q3[PYSV_SPOTTER_STRIDE];
    bool follows_pause; /* there was no speech for PYSV_STREAM_MAX_PAUSE_FRAMES */
} pysv_step_info_t;

/* After the `count` complete steps come `delay` steps that the spotter has read but not described,
 * and then the frames of an incomplete tile. */
typedef struct {
    pysv_spotter_t spotter;
    uint8_t *layer_history; /* spotter.layers.history_size bytes */
    uint32_t time;          /* frames since the reset */
    uint32_t speech_time;   /* of the last step of speech */
    int8_t mel_rows[PYSV_HISTORY_FRAMES * PYSV_BANDS]; /* 4-byte aligned, as are the next two */
    pysv_unit_row_t rows[PYSV_STREAM_HISTORY_STEPS];
    pysv_step_info_t infos[PYSV_STREAM_HISTORY_STEPS];
    uint8_t count, tile_frame_count, nonspeech_count;
} pysv_step_history_t;

/* The caller has set `spotter` and `layer_history`. */
void pysv_history_reset(pysv_step_history_t *history);

/* Whether the next frame must be appended even if it is inactive, to flush the spotter. */
bool pysv_history_needs_frame(const pysv_step_history_t *history);

/* Whether steps must be removed before the next frame is appended. */
bool pysv_history_is_full(const pysv_step_history_t *history);

/* Appends a frame, and runs the spotter if that completes a tile. With `mel_row` NULL, it repeats
 * the last frame. `scratch` is spotter.layers.scratch_size bytes. */
void pysv_history_append(pysv_step_history_t *history, const int8_t *mel_row, uint8_t level,
                         uint8_t floor, int8_t speech_logit_q3, uint8_t *scratch);

/* Removes `count` complete steps from index `first`. */
void pysv_history_remove(pysv_step_history_t *history, size_t first, size_t count);

/* A lower bound on the time of the next step that will become complete, modulo 2^16. */
uint16_t pysv_history_get_next_time(const pysv_step_history_t *history);

/* Replaces the contents with `frame_count` consecutive frames of speech at one level. */
void pysv_history_load(pysv_step_history_t *history, const int8_t *mel_rows, size_t frame_count,
                       uint8_t level, uint8_t floor, uint8_t *scratch);

#endif
