/* A reservoir subsamples a stream of rows of any length to at most `capacity`, evenly and in order.
 *
 * Row n of an utterance has the key frac(n / golden ratio), so the rows whose keys are under any
 * limit are evenly spaced. Keys are quantized to priorities, eight per octave. A reservoir holds as
 * many complete priorities as fit, from the lowest up, which fills about 90% of it or more. */
#ifndef PYSV_FRAME_RESERVOIR_H
#define PYSV_FRAME_RESERVOIR_H

#include <stddef.h>
#include <stdint.h>

/* cffi: begin */
typedef struct {
    int8_t *rows; /* the first `count` are the result */
    uint8_t *priorities;
    size_t count, capacity, width;
    uint32_t offered_count; /* rows offered, kept or not */
    unsigned limit;         /* only priorities below this are kept */
} pysv_frame_reservoir_t;

/* Bytes of memory for a reservoir: a multiple of 8. */
size_t pysv_reservoir_get_size(size_t capacity, size_t width);

/* Makes the reservoir empty. `memory` is 4-byte aligned; capacity >= 1. */
void pysv_reservoir_init(pysv_frame_reservoir_t *reservoir, void *memory, size_t capacity,
                         size_t width);

/* Offers the next rows of one utterance. How they are split into calls never changes the result. */
void pysv_reservoir_push(pysv_frame_reservoir_t *reservoir, const int8_t *rows, size_t count);

/* Adds an utterance's reservoir to an enrollment's of the same shape, subsampling all utterances
 * at one rate. A refused utterance is never merged, so it has no effect. */
void pysv_reservoir_merge(pysv_frame_reservoir_t *reservoir, const pysv_frame_reservoir_t *source);
/* cffi: end */

#endif
