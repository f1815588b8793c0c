/* The spotter network: a stream of mel rows to phonetic rows, one for every PYSV_SPOTTER_STRIDE
 * frames. pysv/tables/spotter.py defines its record. */
#ifndef PYSV_SPOTTER_H
#define PYSV_SPOTTER_H

#include "../generated/params.h"
#include "../generated/spotter.h"
#include "layers.h"

#define PYSV_SPOTTER_TAG "SPOT"       /* of the network's record */
#define PYSV_FRAME_LAYER_TAG "FRAM"   /* of the layer that gives frame-level speaker features */
#define PYSV_SPOTTER_TILE_FRAMES (PYSV_TILE * PYSV_SPOTTER_STRIDE)

/* cffi: begin */
/* A vector of length PYSV_SPOTTER_ROW_LENGTH, 4-byte aligned. In a row of the spotter, values[0]
 * is not part of the vector: it is the log odds of speech in Q3, and zero in a template. */
typedef struct {
    int8_t values[PYSV_SPOTTER_WIDTH];
} pysv_unit_row_t;

typedef struct {
    pysv_layer_stack_t layers;
    uint8_t floor; /* half decibels under the level */
    uint8_t delay; /* steps by which the output lags the input */
    int8_t level;  /* a decaying peak of the mel rows */
} pysv_spotter_t;

/* False if the record is malformed. The calls below need layers.history_size bytes of `history`
 * and layers.scratch_size bytes of `scratch`, both 4-byte aligned. */
bool pysv_spotter_open(pysv_spotter_t *spotter, pysv_span_t record);

/* Starts a stream. */
void pysv_spotter_reset(pysv_spotter_t *spotter, uint8_t *history);

/* Converts the next PYSV_TILE steps of mel rows to PYSV_TILE rows, which lag by `delay` steps. */
void pysv_spotter_process_tile(pysv_spotter_t *spotter, const int8_t *mel_rows,
                               pysv_unit_row_t *rows, uint8_t *history, uint8_t *scratch);

/* Converts a whole utterance to frame_count / PYSV_SPOTTER_STRIDE rows with no lag, by repeating
 * its last frame. It resets the stream. */
void pysv_spotter_process_utterance(pysv_spotter_t *spotter, const int8_t *mel_rows,
                                    size_t frame_count, pysv_unit_row_t *rows, uint8_t *history,
                                    uint8_t *scratch);

/* Opens the record of the frame-level layer, which reads rows of `input_width` values. */
bool pysv_frame_layer_open(pysv_layer_stack_t *layer, pysv_span_t record, size_t input_width);

/* Converts a tile of the encoder's output to PYSV_TILE rows. `scratch` is layer->scratch_size
 * bytes, and may start at or before `input`. */
void pysv_frame_layer_run(const pysv_layer_stack_t *layer, const uint8_t *input,
                          pysv_unit_row_t *rows, uint8_t *scratch);

/* Updates `mean`, the normalized mean of `count` rows, with `row`, from index `first` on. */
void pysv_unit_row_accumulate(pysv_unit_row_t *mean, unsigned count, const pysv_unit_row_t *row,
                              size_t first);
/* cffi: end */

#endif
