#include "layers.h"

#include "../base/bytes.h"
#include "../base/fixed.h"

/* Whether `value` is from 1 to `max` and a multiple of the power of two `multiple`. */
static bool is_in_range(size_t value, size_t max, size_t multiple)
{
    return value > 0 && value <= max && (value & (multiple - 1)) == 0;
}

bool pysv_read_matrix(pysv_span_t *remaining, pysv_matrix_t *matrix, size_t outputs, size_t width,
                      unsigned shift)
{
    size_t size = outputs * (4 + width);
    if (size > remaining->size) {
        return false;
    }
    matrix->scales = remaining->data;
    matrix->weights = (const int8_t *)remaining->data + 4 * outputs;
    matrix->width = width;
    matrix->outputs = outputs;
    matrix->shift = shift;
    remaining->data += size;
    remaining->size -= size;
    return true;
}

size_t pysv_layers_get_output_width(const pysv_layer_stack_t *stack, size_t index)
{
    return pysv_get_u16(stack->table + PYSV_LAYER_ENTRY_SIZE * index);
}

PYSV_COLD
bool pysv_layers_open(pysv_layer_stack_t *stack, const uint8_t *table, size_t count, size_t stride,
                      size_t input_width, pysv_span_t *remaining)
{
    if (!is_in_range(count, PYSV_LAYERS_MAX_COUNT, 1) ||
        !is_in_range(stride, PYSV_LAYERS_MAX_STRIDE, 1)) {
        return false;
    }
    stack->table = table;
    stack->matrices = remaining->data;
    stack->input_width = (uint16_t)input_width;
    stack->count = (uint8_t)count;
    stack->stride = (uint8_t)stride;
    int32_t history_size = 0, max_history_size = 0, max_width = 0;
    int32_t max_step_size = (int32_t)(stride * input_width);
    for (size_t i = 0; i < count; i++, table += PYSV_LAYER_ENTRY_SIZE) {
        size_t outputs = pysv_get_u16(table), span = table[2], width = span * input_width;
        pysv_matrix_t matrix;
        if (span < stride || span > PYSV_LAYERS_MAX_SPAN || table[3] >= 32 ||
            !is_in_range(outputs, PYSV_LAYERS_MAX_CHANNELS, 4) ||
            !is_in_range(width, PYSV_MATRIX_MAX_WIDTH, PYSV_MATRIX_WIDTH_MULTIPLE) ||
            !pysv_read_matrix(remaining, &matrix, outputs, width, table[3])) {
            return false;
        }
        int32_t overlap_size = (int32_t)((span - stride) * input_width);
        history_size += overlap_size;
        max_history_size = pysv_max(max_history_size, overlap_size);
        max_step_size = pysv_max(max_step_size, (int32_t)outputs);
        max_width = pysv_max(max_width, (int32_t)width);
        input_width = outputs;
        stride = 1;
    }
    stack->output_width = (uint16_t)input_width;
    stack->history_size = (uint16_t)history_size;
    stack->tile_offset = (uint16_t)max_history_size;
    stack->packed_offset = (uint16_t)(max_history_size + PYSV_TILE * max_step_size);
    stack->scratch_size = (uint16_t)(stack->packed_offset + 2 * PYSV_TILE * max_width);
    return true;
}

void pysv_layers_run(const pysv_layer_stack_t *stack, size_t index, bool is_needed,
                     uint8_t *history, uint8_t *scratch)
{
    pysv_span_t remaining = {stack->matrices, SIZE_MAX}; /* checked by pysv_layers_open */
    pysv_matrix_t matrix = {NULL, NULL, 0, stack->input_width, 0};
    size_t step_size = 0, overlap_size = 0;
    for (size_t i = 0; i <= index; i++) {
        const uint8_t *entry = stack->table + PYSV_LAYER_ENTRY_SIZE * i;
        history += overlap_size;
        step_size = matrix.outputs * (i ? 1 : stack->stride);
        (void)pysv_read_matrix(&remaining, &matrix, pysv_get_u16(entry), entry[2] * matrix.outputs,
                               entry[3]);
        overlap_size = matrix.width - step_size;
    }
    uint8_t *tile = scratch + stack->tile_offset, *input = tile - overlap_size;
    pysv_copy(input, history, overlap_size);
    pysv_copy(history, input + PYSV_TILE * step_size, overlap_size);
    if (is_needed) {
        void *packed = scratch + stack->packed_offset;
        pysv_run_layer_tile(&matrix, input, step_size, tile, packed);
    }
}
