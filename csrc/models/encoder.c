#include "encoder.h"

#include "../base/bytes.h"
#include "../base/compiler.h"
#include "../base/fixed.h"

/* The scratch while a block is processed. The layers' history and their scratch follow it. */
typedef struct {
    pysv_network_t network;
    const int8_t *rows;
    int32_t row_count, step_count;
    int32_t input_step;  /* the first step of the tile that entered the first layer */
    int32_t output_step; /* the first step of the tile that the last call produced */
    size_t layer_index;  /* of the next call */
    int32_t min_value;   /* the floor, in the units of a row */
    int16_t offset[PYSV_BANDS]; /* added to each floored row */
} block_state_t;

/* The scratch of pysv_encoder_end. */
typedef struct {
    pysv_network_t network;
    pysv_embedding_average_t direction;
    int16_t pooled_q4[2 * PYSV_LAYERS_MAX_CHANNELS];
} pooling_state_t;

void pysv_quantize_mel(const int16_t *mel_q7, int8_t *row)
{
    for (size_t b = 0; b < PYSV_BANDS; b++) {
        int32_t value = (mel_q7[b] + 32 - PYSV_ENCODER_ROW_ZERO * 64) >> 6;
        PYSV_REGISTER_BARRIER(value); /* A known range would prevent the saturating instruction. */
        row[b] = pysv_saturate_i8(value);
    }
}

size_t pysv_encoder_get_scratch_size(pysv_span_t record)
{
    pysv_network_t network;
    if (!pysv_network_open(&network, record)) {
        return 0;
    }
    size_t size = sizeof(block_state_t) + network.layers.history_size + network.layers.scratch_size;
    return size > sizeof(pooling_state_t) ? size : sizeof(pooling_state_t);
}

void pysv_encoder_begin(pysv_encoder_t *encoder, pysv_span_t record)
{
    pysv_zero(encoder, sizeof *encoder);
    encoder->record = record;
}

/* The mean of `count` values that add up to `sum`, and of `prior_count` copies of `last_q4`. */
static int16_t update_mean_q4(int16_t last_q4, int32_t prior_count, int32_t sum, int32_t count)
{
    return (int16_t)pysv_round_divide(16 * sum + prior_count * last_q4, count + prior_count);
}

/* Updates the level and the mean spectrum, and derives this block's floor and offsets. */
PYSV_HOT static void compute_centering(pysv_encoder_t *encoder, block_state_t *block)
{
    int32_t count = block->row_count;
    const int8_t *rows = block->rows, *end = rows + count * PYSV_BANDS;
    int32_t prior_count =
        encoder->has_mean ? pysv_max(PYSV_ENCODER_MEAN_WINDOW_FRAMES - count, 0) : 0;
    int32_t peak_sum = 0;
    for (const int8_t *row = rows; row != end; row += PYSV_BANDS) {
        int32_t peak = INT8_MIN;
        for (size_t b = 0; b < PYSV_BANDS; b++) {
            peak = pysv_max(peak, row[b]);
        }
        peak_sum += peak;
    }
    encoder->has_mean = true;
    encoder->level_q4 = update_mean_q4(encoder->level_q4, prior_count, peak_sum, count);
    int32_t level = pysv_round_shift(encoder->level_q4, 4);
    int32_t min_value = level - block->network.floor;

    for (size_t b = 0; b < PYSV_BANDS; b++) {
        int32_t sum = -level * count;
        for (const int8_t *row = rows; row != end; row += PYSV_BANDS) {
            sum += pysv_max(row[b], min_value);
        }
        encoder->mean_q4[b] = update_mean_q4(encoder->mean_q4[b], prior_count, sum, count);
    }
    for (size_t b = 0; b < PYSV_BANDS; b++) {
        int32_t removed = pysv_compute_layer_output(&block->network.centering, b, encoder->mean_q4);
        removed = pysv_clamp(pysv_round_shift(removed, PYSV_ENCODER_CENTERING_SHIFT), -1024, 1024);
        block->offset[b] = (int16_t)(PYSV_ENCODER_INPUT_ZERO - level - removed);
    }
    block->min_value = min_value;
}

/* Writes `count` centered rows from index `first`. Rows outside the block are padding. */
PYSV_HOT static void write_input_rows(const block_state_t *block, int32_t first, int32_t count,
                                      uint8_t *PYSV_RESTRICT output)
{
    for (int32_t index = first; index < first + count; index++, output += PYSV_BANDS) {
        if (index < 0 || index >= block->row_count) {
            for (size_t b = 0; b < PYSV_BANDS; b++) {
                output[b] = PYSV_ENCODER_INPUT_ZERO;
            }
            continue;
        }
        const int8_t *row = block->rows + index * PYSV_BANDS;
        for (size_t b = 0; b < PYSV_BANDS; b++) {
            int32_t value = pysv_max(row[b], block->min_value) + block->offset[b];
            output[b] = (uint8_t)pysv_clamp(value, 0, PYSV_LAYERS_MAX_ACTIVATION);
        }
    }
}

PYSV_HOT static void accumulate_statistics(pysv_encoder_t *encoder,
                                           const uint8_t *PYSV_RESTRICT tile, size_t channels)
{
    for (size_t c = 0; c < channels; c++) {
        uint32_t sum = encoder->sums[c], squares = encoder->squares[c];
        PYSV_REPEAT(f, PYSV_TILE, {
            uint32_t value = tile[(size_t)f * channels + c];
            sum += value;
            squares += value * value;
        });
        encoder->sums[c] = sum;
        encoder->squares[c] = squares;
    }
}

/* The rows that the first layer reads past the end of a step, and before its start. */
static int32_t get_input_padding(const pysv_layer_stack_t *layers)
{
    return ((int32_t)pysv_layers_get_span(layers, 0) - layers->stride) / 2;
}

void pysv_encoder_begin_block(pysv_encoder_t *encoder, const int8_t *rows, size_t count,
                              void *scratch)
{
    block_state_t *block = scratch;
    const pysv_layer_stack_t *layers = &block->network.layers;
    pysv_zero(block, sizeof *block);
    if (!pysv_network_open(&block->network, encoder->record) || count < layers->stride) {
        return;
    }
    block->rows = rows;
    block->row_count = (int32_t)count;
    block->step_count = (int32_t)count / layers->stride;
    compute_centering(encoder, block);
    uint8_t *history = (uint8_t *)(block + 1);
    int32_t padding = get_input_padding(layers);
    pysv_zero(history, layers->history_size);
    write_input_rows(block, -padding, 2 * padding, history);
}

/* Adds a block's steps to the count. Halving the sums keeps them within 32 bits. */
static void count_steps(pysv_encoder_t *encoder, int32_t step_count)
{
    encoder->step_count += (uint32_t)step_count;
    if (encoder->step_count >= PYSV_ENCODER_HALVING_STEPS) {
        encoder->step_count /= 2;
        for (size_t c = 0; c < PYSV_LAYERS_MAX_CHANNELS; c++) {
            encoder->sums[c] /= 2;
            encoder->squares[c] /= 2;
        }
    }
}

/* The runtime is causal, so symmetric padding delays each layer's output by span / 2 steps. Output
 * steps outside the block are set to zero, which pads the next layer. */
bool pysv_encoder_advance(pysv_encoder_t *encoder, pysv_encoder_tile_t *tile, void *scratch)
{
    block_state_t *block = scratch;
    const pysv_layer_stack_t *layers = &block->network.layers;
    uint8_t *history = (uint8_t *)(block + 1), *layer_scratch = history + layers->history_size;
    uint8_t *values = layer_scratch + layers->tile_offset;
    *tile = (pysv_encoder_tile_t){values, 0, 0, 0};
    if (!block->step_count) {
        return false;
    }
    size_t index = block->layer_index++;
    if (index) {
        block->output_step -= (int32_t)pysv_layers_get_span(layers, index) / 2;
    } else {
        write_input_rows(block, block->input_step * layers->stride + get_input_padding(layers),
                         PYSV_TILE * layers->stride, values);
        block->output_step = block->input_step;
    }
    int32_t step = block->output_step;
    int32_t first_step = pysv_max(step, 0);
    int32_t end_step = pysv_min(step + PYSV_TILE, block->step_count);
    size_t width = pysv_layers_get_output_width(layers, index);
    pysv_layers_run(layers, index, first_step < end_step, history, layer_scratch);
    for (int32_t i = 0; i < PYSV_TILE; i++) {
        if (step + i < first_step || step + i >= end_step) {
            pysv_zero(values + (size_t)i * width, width);
        }
    }
    if (block->layer_index < layers->count) {
        return true;
    }
    accumulate_statistics(encoder, values, width);
    *tile = (pysv_encoder_tile_t){values, step, first_step, end_step};
    block->layer_index = 0;
    block->input_step += PYSV_TILE;
    if (end_step < block->step_count) {
        return true;
    }
    count_steps(encoder, block->step_count);
    return false;
}

void pysv_encoder_process_block(pysv_encoder_t *encoder, const int8_t *rows, size_t count,
                                void *scratch)
{
    pysv_encoder_tile_t tile;
    pysv_encoder_begin_block(encoder, rows, count, scratch);
    while (pysv_encoder_advance(encoder, &tile, scratch)) {
    }
}

/* total * 2^8 / count to the nearest, where total / count < 2^14 and count < 2^18. */
static int32_t divide_q8(uint32_t total, uint32_t count)
{
    return (int32_t)(total / count * 256 + (total % count * 256 + count / 2) / count);
}

int32_t pysv_encoder_end(const pysv_encoder_t *encoder, pysv_embedding_t *embedding, void *scratch)
{
    pooling_state_t *pooling = scratch;
    const pysv_matrix_t *projection = &pooling->network.projection;
    pysv_zero(&pooling->direction, sizeof pooling->direction);
    if (encoder->step_count && pysv_network_open(&pooling->network, encoder->record)) {
        size_t channels = projection->width / 2;
        for (size_t c = 0; c < channels; c++) {
            int32_t mean_q8 = divide_q8(encoder->sums[c], encoder->step_count);
            int32_t variance_q8 = divide_q8(encoder->squares[c], encoder->step_count) -
                                  pysv_round_shift(mean_q8 * mean_q8, 8);
            uint32_t deviation_q5 = pysv_sqrt(4 * (uint32_t)pysv_max(variance_q8, 0));
            pooling->pooled_q4[c] = (int16_t)pysv_round_shift(mean_q8, 4);
            pooling->pooled_q4[channels + c] = (int16_t)((deviation_q5 + 1) / 2);
        }
        for (size_t d = 0; d < projection->outputs; d++) {
            pooling->direction.sums[d] =
                pysv_compute_layer_output(projection, d, pooling->pooled_q4);
        }
    }
    return pysv_embedding_average_finalize(&pooling->direction, embedding);
}
