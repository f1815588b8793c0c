/* The speaker encoder: blocks of mel spectra to an embedding, in memory that does not grow.
 *
 *     pysv_encoder_get_scratch_size, once; then for each utterance:
 *     pysv_encoder_begin -> pysv_encoder_process_block ... -> pysv_encoder_end */
#ifndef PYSV_ENCODER_H
#define PYSV_ENCODER_H

#include "../generated/params.h"
#include "embedding.h"

#define PYSV_ENCODER_TAG "ENCO" /* of its record */

/* cffi: begin */
typedef struct {
    pysv_span_t record;
    bool has_mean;               /* a block has been processed */
    int16_t level_q4;            /* of the last block: the mean of each row's loudest band */
    int16_t mean_q4[PYSV_BANDS]; /* its mean spectrum, relative to that level */
    uint32_t step_count;         /* pooled into the sums */
    uint32_t sums[PYSV_LAYERS_MAX_CHANNELS], squares[PYSV_LAYERS_MAX_CHANNELS];
} pysv_encoder_t;

/* The last layer's output for the steps from `first_step` up to `end_step` of a block. */
typedef struct {
    uint8_t *values; /* PYSV_TILE rows in the scratch; row 0 is step `tile_step` */
    int32_t tile_step, first_step, end_step;
} pysv_encoder_tile_t;

/* A mel spectrum to a row of PYSV_BANDS: half decibels less PYSV_ENCODER_ROW_ZERO. */
void pysv_quantize_mel(const int16_t *mel_q7, int8_t *row);

/* The bytes of aligned scratch that the calls below need; 0 if the record is malformed. */
size_t pysv_encoder_get_scratch_size(pysv_span_t record);

/* The record has passed pysv_encoder_get_scratch_size, and stays in place. */
void pysv_encoder_begin(pysv_encoder_t *encoder, pysv_span_t record);

/* `count` is at most PYSV_BLOCK_FRAMES rows. */
void pysv_encoder_process_block(pysv_encoder_t *encoder, const int8_t *rows, size_t count,
                                void *scratch);

/* The same in slices: call pysv_encoder_advance until it returns false, with `rows` and `scratch`
 * preserved. Each call runs one layer on one tile, and describes in `tile` the steps that it
 * completed, if any. The caller may overwrite them. */
void pysv_encoder_begin_block(pysv_encoder_t *encoder, const int8_t *rows, size_t count,
                              void *scratch);
bool pysv_encoder_advance(pysv_encoder_t *encoder, pysv_encoder_tile_t *tile, void *scratch);

/* Returns log2 of the embedding's length before it is normalized, in Q16. */
int32_t pysv_encoder_end(const pysv_encoder_t *encoder, pysv_embedding_t *embedding, void *scratch);
/* cffi: end */

#endif
