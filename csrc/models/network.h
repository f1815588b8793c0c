/* The encoder's record in a weights file, as pysv/tables/encoder.py lays it out. */
#ifndef PYSV_NETWORK_H
#define PYSV_NETWORK_H

#include "../generated/encoder.h"
#include "layers.h"

/* Points into the record. */
typedef struct {
    pysv_layer_stack_t layers;
    uint8_t floor;   /* half decibels under the level of a block */
    uint8_t nearest; /* cohort embeddings that the cohort score averages */
    pysv_matrix_t centering, projection;
    const int8_t *cohort; /* rows of projection.outputs */
    size_t cohort_size;
} pysv_network_t;

/* False if the record is malformed. Any record that passes is safe to run. */
bool pysv_network_open(pysv_network_t *network, pysv_span_t record);

#endif
