/* The summary of a `phrase` profile whose weights have a spotter. It is derived from the enrolled
 * utterances' mel rows alone: a header, the phrase template's rows, and then, if the weights have
 * a frame-level layer, a row of speaker features for each of them. */
#ifndef PYSV_PHRASE_SUMMARY_H
#define PYSV_PHRASE_SUMMARY_H

#include "../models/detector.h"
#include "phrase_scoring.h"

/* The row count, the three means below, and the average embedding. */
#define PYSV_SUMMARY_HEADER_SIZE (16 + sizeof(pysv_embedding_t))

typedef struct {
    pysv_match_template_t phrase;
    const pysv_unit_row_t *speaker_rows; /* NULL without a frame-level layer */
    /* Of each enrolled utterance against the average of those before it; 0 if there is only one. */
    int32_t mean_cost_q16, worst_cost_q16, frame_cosine_q16;
} pysv_phrase_summary_t;

/* Follows a path while the encoder runs. Start with `row_index` and `dot_sum` at zero. */
typedef struct {
    const uint8_t *path; /* the encoder's step for each template row */
    size_t row_count, row_index;
    int32_t dot_sum;
} pysv_frame_comparison_t;

/* PYSV_DAMAGED if the size of the summary or of an enrolled utterance is wrong. */
pysv_status_t pysv_summary_read(pysv_phrase_summary_t *summary, const pysv_profile_t *profile,
                                bool has_speaker_rows);

/* The average embedding, from a template that pysv_summary_read gave. */
static inline const pysv_embedding_t *
pysv_summary_get_embedding(const pysv_match_template_t *phrase)
{
    return (const pysv_embedding_t *)(const void *)phrase->rows - 1;
}

/* Averages the utterances that the writer holds, and writes the summary. `frame_layer` may be NULL.
 * The history's contents are destroyed. */
pysv_status_t pysv_summary_write(const pysv_context_t *context, pysv_step_history_t *history,
                                 const pysv_layer_stack_t *frame_layer,
                                 pysv_profile_writer_t *writer);

/* Compares the speaker features of the tile's steps with the `speaker_rows` that the path maps to
 * them. It overwrites the tile. */
void pysv_compare_frames(pysv_frame_comparison_t *comparison, const pysv_unit_row_t *speaker_rows,
                         const pysv_layer_stack_t *frame_layer, const pysv_encoder_tile_t *tile);

int32_t pysv_get_frame_cosine_q16(const pysv_frame_comparison_t *comparison);

#endif
