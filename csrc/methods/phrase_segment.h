/* Chooses the frames of the history that the speaker model sees: those of a match, or those of the
 * nearest talker when a phrase is enrolled. Frame selection then drops the non-speech among them.
 */
#ifndef PYSV_PHRASE_SEGMENT_H
#define PYSV_PHRASE_SEGMENT_H

#include "../frontend/frame_selection.h"
#include "../models/step_history.h"
#include "method.h"

typedef struct {
    pysv_utterance_t utterance; /* its rows are valid while the segment is gathered */
    pysv_status_t status;       /* PYSV_OK if it is usable speech */
    uint8_t mask[PYSV_HISTORY_FRAMES / 8]; /* a bit for each frame of the history */
} pysv_segment_t;

/* What the history has discarded of an utterance that is being captured. Start from zeros. */
typedef struct {
    uint8_t discarded_peak; /* the loudest sustained speech, in half dB */
    bool has_background_talker;
    bool has_discarded;
} pysv_overflow_t;

typedef struct {
    pysv_frame_selection_t selection;
    uint16_t frame_indices[PYSV_HISTORY_FRAMES]; /* the selection's rows */
    pysv_frame_info_t frame_infos[PYSV_HISTORY_FRAMES];
    bool is_marked[PYSV_STREAM_HISTORY_STEPS], is_eligible[PYSV_STREAM_HISTORY_STEPS];
} pysv_segment_scratch_t;

/* The speech around the `row_count` steps of a match's `path`. A match that `is_triggered` is
 * speech even where the neural VAD rejects it, as it does a shout. */
void pysv_segment_select_match(pysv_segment_t *segment, pysv_step_history_t *history,
                               const uint8_t *path, size_t row_count, bool is_triggered,
                               pysv_segment_scratch_t *scratch);

/* All the speech, less that of a quieter talker. `recording` has seen every frame of the capture,
 * and decides whether it is speech at all. */
void pysv_segment_select_foreground(pysv_segment_t *segment, pysv_step_history_t *history,
                                    const pysv_frame_selection_t *recording,
                                    const pysv_overflow_t *overflow,
                                    pysv_segment_scratch_t *scratch);

/* Frees space in a full history: removes the steps outside the foreground, or else the oldest. */
void pysv_segment_discard_background(pysv_step_history_t *history, pysv_overflow_t *overflow,
                                     pysv_segment_scratch_t *scratch);

/* Permutes the history's mel rows so that the segment's come first, and undoes that. */
void pysv_segment_gather(const pysv_segment_t *segment, pysv_step_history_t *history);
void pysv_segment_scatter(const pysv_segment_t *segment, pysv_step_history_t *history);

/* Converts a path's steps of the history to steps of the segment's own rows. */
void pysv_segment_convert_path(const pysv_segment_t *segment, uint8_t *path, size_t row_count);

/* Replaces the history with the rows of `segment` alone, from a copy at `mel_rows`. */
void pysv_segment_load(pysv_segment_t *segment, pysv_step_history_t *history,
                       const int8_t *mel_rows, uint8_t *scratch);

#endif
