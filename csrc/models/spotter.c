#include "spotter.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "template.h"

#define HEADER_SIZE 4
#define WIDTH PYSV_SPOTTER_WIDTH
#define STEP_SIZE (PYSV_SPOTTER_STRIDE * PYSV_BANDS)

PYSV_COLD
bool pysv_spotter_open(pysv_spotter_t *spotter, pysv_span_t record)
{
    const uint8_t *header = record.data;
    if (record.size < HEADER_SIZE ||
        record.size - HEADER_SIZE < PYSV_LAYER_ENTRY_SIZE * (size_t)header[0]) {
        return false;
    }
    size_t table_end = HEADER_SIZE + PYSV_LAYER_ENTRY_SIZE * (size_t)header[0];
    pysv_span_t remaining = {header + table_end, record.size - table_end};
    spotter->floor = header[2];
    spotter->delay = header[3];
    return header[1] == PYSV_SPOTTER_STRIDE && spotter->floor <= PYSV_LAYERS_MAX_ACTIVATION &&
           spotter->delay <= PYSV_SPOTTER_MAX_DELAY &&
           pysv_layers_open(&spotter->layers, header + HEADER_SIZE, header[0], header[1],
                            PYSV_BANDS, &remaining) &&
           spotter->layers.output_width == WIDTH && !remaining.size;
}

void pysv_spotter_reset(pysv_spotter_t *spotter, uint8_t *history)
{
    spotter->level = INT8_MIN;
    pysv_zero(history, spotter->layers.history_size);
}

/* Updates the level with one step of mel rows, and expresses them relative to its floor. */
PYSV_HOT static void normalize_step(pysv_spotter_t *spotter, const int8_t *mel_rows,
                                    uint8_t *output)
{
    int32_t level = spotter->level - 1;
    for (size_t i = 0; i < STEP_SIZE; i++) {
        level = pysv_max(level, mel_rows[i]);
    }
    spotter->level = (int8_t)level;
    int32_t min_value = level - spotter->floor;
    for (size_t i = 0; i < STEP_SIZE; i++) {
        output[i] = (uint8_t)pysv_max(mel_rows[i] - min_value, 0);
    }
}

/* Centers a layer's outputs from index `first` on, and scales them to a unit row. */
static void normalize_outputs(const uint8_t *outputs, size_t first, pysv_unit_row_t *row)
{
    int32_t sums[WIDTH];
    sums[0] = 0;
    for (size_t i = first; i < WIDTH; i++) {
        sums[i] = (outputs[i] - PYSV_SPOTTER_OUTPUT_ZERO) * 256;
    }
    pysv_template_normalize_row(sums, WIDTH, row->values);
}

/* `mel_rows` may be the tile in `scratch` itself. */
void pysv_spotter_process_tile(pysv_spotter_t *spotter, const int8_t *mel_rows,
                               pysv_unit_row_t *rows, uint8_t *history, uint8_t *scratch)
{
    uint8_t *tile = scratch + spotter->layers.tile_offset;
    for (size_t step = 0; step < PYSV_TILE; step++) {
        normalize_step(spotter, mel_rows + step * STEP_SIZE, tile + step * STEP_SIZE);
    }
    for (size_t index = 0; index < spotter->layers.count; index++) {
        pysv_layers_run(&spotter->layers, index, true, history, scratch);
    }
    for (size_t step = 0; step < PYSV_TILE; step++, tile += WIDTH) {
        normalize_outputs(tile, 1, &rows[step]);
        rows[step].values[0] = (int8_t)(tile[0] - PYSV_SPOTTER_OUTPUT_ZERO);
    }
}

PYSV_COLD
void pysv_spotter_process_utterance(pysv_spotter_t *spotter, const int8_t *mel_rows,
                                    size_t frame_count, pysv_unit_row_t *rows, uint8_t *history,
                                    uint8_t *scratch)
{
    int8_t *input = (int8_t *)scratch + spotter->layers.tile_offset;
    size_t row_count = frame_count / PYSV_SPOTTER_STRIDE, delay = spotter->delay;
    pysv_spotter_reset(spotter, history);
    for (size_t step = 0; row_count && step < row_count + delay; step += PYSV_TILE) {
        PYSV_ALIGNED pysv_unit_row_t outputs[PYSV_TILE];
        for (size_t i = 0; i < PYSV_SPOTTER_TILE_FRAMES; i++) {
            size_t frame = step * PYSV_SPOTTER_STRIDE + i;
            frame = frame < frame_count ? frame : frame_count - 1;
            pysv_copy(input + i * PYSV_BANDS, mel_rows + frame * PYSV_BANDS, PYSV_BANDS);
        }
        pysv_spotter_process_tile(spotter, input, outputs, history, scratch);
        for (size_t i = 0; i < PYSV_TILE; i++) {
            if (step + i >= delay && step + i - delay < row_count) {
                pysv_copy(&rows[step + i - delay], &outputs[i], sizeof *rows);
            }
        }
    }
}

PYSV_COLD
bool pysv_frame_layer_open(pysv_layer_stack_t *layer, pysv_span_t record, size_t input_width)
{
    if (record.size < PYSV_LAYER_ENTRY_SIZE) {
        return false;
    }
    pysv_span_t remaining = {record.data + PYSV_LAYER_ENTRY_SIZE,
                             record.size - PYSV_LAYER_ENTRY_SIZE};
    return pysv_layers_open(layer, record.data, 1, 1, input_width, &remaining) &&
           !layer->history_size && layer->output_width == WIDTH && !remaining.size;
}

void pysv_frame_layer_run(const pysv_layer_stack_t *layer, const uint8_t *input,
                          pysv_unit_row_t *rows, uint8_t *scratch)
{
    pysv_copy(scratch, input, PYSV_TILE * (size_t)layer->input_width);
    pysv_layers_run(layer, 0, true, scratch, scratch); /* A span of 1 has no history. */
    for (size_t step = 0; step < PYSV_TILE; step++) {
        normalize_outputs(scratch + step * WIDTH, 0, &rows[step]);
    }
}

PYSV_COLD
void pysv_unit_row_accumulate(pysv_unit_row_t *mean, unsigned count, const pysv_unit_row_t *row,
                              size_t first)
{
    int32_t sums[WIDTH];
    sums[0] = 0;
    for (size_t i = first; i < WIDTH; i++) {
        sums[i] = ((int32_t)count * mean->values[i] + row->values[i]) * 256 / ((int32_t)count + 1);
    }
    pysv_template_normalize_row(sums, WIDTH, mean->values);
}
