#include "network.h"

#include "../base/bytes.h"
#include "../base/compiler.h"
#include "../generated/params.h"

#define HEADER_SIZE 8

/* Whether each layer can be padded by the same number of rows on both sides. */
static bool has_symmetric_padding(const pysv_layer_stack_t *layers)
{
    for (size_t i = 0; i < layers->count; i++) {
        if ((pysv_layers_get_span(layers, i) - (i ? 1 : layers->stride)) % 2) {
            return false;
        }
    }
    return true;
}

PYSV_COLD
bool pysv_network_open(pysv_network_t *network, pysv_span_t record)
{
    const uint8_t *header = record.data;
    if (record.size < HEADER_SIZE ||
        record.size - HEADER_SIZE < PYSV_LAYER_ENTRY_SIZE * (size_t)header[0]) {
        return false;
    }
    size_t dimensions = header[3];
    network->floor = header[2];
    network->nearest = header[4];
    network->cohort_size = pysv_get_u16(header + 6);
    if (network->floor > PYSV_LAYERS_MAX_ACTIVATION || !dimensions || dimensions % 4 ||
        dimensions > PYSV_ENCODER_DIMENSIONS || !network->nearest ||
        network->nearest > PYSV_ENCODER_MAX_NEAREST || network->nearest > network->cohort_size) {
        return false;
    }
    size_t table_end = HEADER_SIZE + PYSV_LAYER_ENTRY_SIZE * (size_t)header[0];
    pysv_span_t remaining = {header + table_end, record.size - table_end};
    pysv_layer_stack_t *layers = &network->layers;
    if (!pysv_read_matrix(&remaining, &network->centering, PYSV_BANDS, PYSV_BANDS,
                          PYSV_ENCODER_CENTERING_SHIFT) ||
        !pysv_layers_open(layers, header + HEADER_SIZE, header[0], header[1], PYSV_BANDS,
                          &remaining) ||
        !has_symmetric_padding(layers) ||
        !pysv_read_matrix(&remaining, &network->projection, dimensions, 2u * layers->output_width,
                          0)) {
        return false;
    }
    network->cohort = (const int8_t *)remaining.data;
    return remaining.size == network->cohort_size * dimensions;
}
