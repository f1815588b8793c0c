#include "frame_reservoir.h"

#include "../base/bytes.h"
#include "../generated/codebook.h"

size_t pysv_reservoir_get_size(size_t capacity, size_t width)
{
    return pysv_round_up(capacity * (width + 1), 8);
}

void pysv_reservoir_init(pysv_frame_reservoir_t *reservoir, void *memory, size_t capacity,
                         size_t width)
{
    reservoir->rows = memory;
    reservoir->priorities = (uint8_t *)memory + capacity * width;
    reservoir->count = 0;
    reservoir->capacity = capacity;
    reservoir->width = width;
    reservoir->offered_count = 0;
    reservoir->limit = PYSV_RESERVOIR_PRIORITY_COUNT;
}

/* The key as an 8-bit float: its exponent, then the three bits below its leading one. */
static unsigned get_priority(uint32_t key)
{
    unsigned exponent = 0;
    for (; key >= 16; key >>= 1) {
        exponent++;
    }
    return 8 * exponent + key;
}

static void store_row(pysv_frame_reservoir_t *reservoir, const int8_t *row, unsigned priority)
{
    if (priority < reservoir->limit) {
        pysv_copy(reservoir->rows + reservoir->count * reservoir->width, row, reservoir->width);
        reservoir->priorities[reservoir->count++] = (uint8_t)priority;
    }
}

static void lower_limit(pysv_frame_reservoir_t *reservoir, unsigned limit)
{
    size_t count = reservoir->count;
    reservoir->limit = limit;
    reservoir->count = 0;
    for (size_t i = 0; i < count; i++) {
        store_row(reservoir, reservoir->rows + i * reservoir->width, reservoir->priorities[i]);
    }
}

static void offer_row(pysv_frame_reservoir_t *reservoir, const int8_t *row, unsigned priority)
{
    while (priority < reservoir->limit && reservoir->count == reservoir->capacity) {
        if (reservoir->limit == 1) {
            return; /* More utterances than capacity: the earliest first rows stay. */
        }
        lower_limit(reservoir, reservoir->limit - 1);
    }
    store_row(reservoir, row, priority);
}

void pysv_reservoir_push(pysv_frame_reservoir_t *reservoir, const int8_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        offer_row(reservoir, rows + i * reservoir->width,
                  get_priority(reservoir->offered_count++ * (uint32_t)PYSV_GOLDEN_Q32));
    }
}

void pysv_reservoir_merge(pysv_frame_reservoir_t *reservoir, const pysv_frame_reservoir_t *source)
{
    if (source->limit < reservoir->limit) {
        lower_limit(reservoir, source->limit);
    }
    for (size_t i = 0; i < source->count; i++) {
        offer_row(reservoir, source->rows + i * source->width, source->priorities[i]);
    }
    reservoir->offered_count += source->offered_count;
}
