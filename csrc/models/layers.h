/* The int8 layer runtime: a stack of causal temporal convolutions that a table describes, run on
 * one tile of PYSV_TILE steps at a time. pysv/tables/layers.py defines the byte layout. */
#ifndef PYSV_LAYERS_H
#define PYSV_LAYERS_H

#include "../base/matrix.h"
#include "../base/records.h"
#include "../generated/layers.h"

/* cffi: begin */
#define PYSV_LAYER_ENTRY_SIZE 4 /* bytes of the table for each layer: outputs, span, shift */

/* Points into a record. Sizes are in bytes. */
typedef struct {
    const uint8_t *table, *matrices;
    uint16_t input_width, output_width; /* values in a row */
    uint16_t history_size;              /* input rows that the layers keep between tiles */
    uint16_t tile_offset;               /* in the scratch, after the longest history of a layer */
    uint16_t packed_offset;             /* in the scratch, after the widest tile */
    uint16_t scratch_size;
    uint8_t count;
    uint8_t stride; /* input rows of the first layer in one step */
} pysv_layer_stack_t;

/* Reads `count` entries at `table`, and takes their matrices off the front of `remaining`. False
 * if they are malformed or past the limits; a stack that opens is safe to run. */
bool pysv_layers_open(pysv_layer_stack_t *stack, const uint8_t *table, size_t count, size_t stride,
                      size_t input_width, pysv_span_t *remaining);

/* Runs layer `index` on the tile at scratch + tile_offset, and replaces it with the layer's output.
 * The caller writes the first layer's PYSV_TILE * stride rows there. `history` starts as zeros.
 * With `is_needed` false, only the history is updated. Both buffers are 4-byte aligned. */
void pysv_layers_run(const pysv_layer_stack_t *stack, size_t index, bool is_needed,
                     uint8_t *history, uint8_t *scratch);
/* cffi: end */

/* Takes one matrix off the front of `remaining`; false if that is too short. */
bool pysv_read_matrix(pysv_span_t *remaining, pysv_matrix_t *matrix, size_t outputs, size_t width,
                      unsigned shift);

/* The number of consecutive input rows that a layer reads. */
static inline size_t pysv_layers_get_span(const pysv_layer_stack_t *stack, size_t index)
{
    return stack->table[PYSV_LAYER_ENTRY_SIZE * index + 2];
}

size_t pysv_layers_get_output_width(const pysv_layer_stack_t *stack, size_t index);

#endif
