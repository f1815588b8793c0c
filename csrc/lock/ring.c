/* A lock-free single-producer, single-consumer ring buffer, which also converts the microphone's
 * format to 16-bit samples. */
#include "../include/pysv.h"
#include "fence.h"

#define MAX_GAIN 8

pysv_status_t pysv_ring_init(pysv_ring_t *ring, const pysv_mic_t *mic, int16_t *samples,
                             size_t capacity)
{
    uint32_t rate_hz = mic->rate_hz;
    *ring = (pysv_ring_t){.capacity = 1}; /* no free space, if the arguments are refused */
    if (rate_hz != 8000 && rate_hz != 16000 && rate_hz != 32000 && rate_hz != 44100 &&
        rate_hz != 48000) {
        return PYSV_BAD_RATE;
    }
    if ((unsigned)mic->format > PYSV_MIC_U12 || (unsigned)mic->channel > PYSV_RIGHT ||
        mic->gain > MAX_GAIN) {
        return PYSV_BAD_ARGUMENT;
    }
    if (!samples || capacity < 2) {
        return PYSV_BAD_MEMORY;
    }
    *ring = (pysv_ring_t){.mic = *mic, .samples = samples, .capacity = capacity};
    return PYSV_OK;
}

/* Reads block[index] as a 16-bit sample with 8 fractional bits: within +-2^23. */
static int32_t read_sample_q8(pysv_mic_format_t format, const void *block, size_t index)
{
    switch (format) {
    case PYSV_MIC_S24_HIGH:
        return ((const int32_t *)block)[index] >> 8;
    case PYSV_MIC_S24_LOW:
        return ((((const int32_t *)block)[index] & 0xFFFFFF) ^ 0x800000) - 0x800000;
    case PYSV_MIC_U10:
        return ((((const uint16_t *)block)[index] & 1023) - 512) * (1 << 14);
    case PYSV_MIC_U12:
        return ((((const uint16_t *)block)[index] & 4095) - 2048) * (1 << 12);
    default:
        return ((const int16_t *)block)[index] * (1 << 8);
    }
}

/* A high-pass filter with a time constant of 1024 samples: 2.5 Hz at 16 kHz. Its state starts at
 * the first sample, which avoids a transient at power-up. */
static int32_t remove_dc_offset(pysv_ring_t *ring, int32_t value_q8)
{
    if (!ring->has_dc_offset) {
        ring->dc_offset_q12 = value_q8 * 16;
        ring->has_dc_offset = true;
    }
    ring->dc_offset_q12 += (value_q8 * 16 - ring->dc_offset_q12 + 512) >> 10;
    return value_q8 - (ring->dc_offset_q12 >> 4);
}

size_t pysv_ring_room(const pysv_ring_t *ring)
{
    size_t head = ring->head, tail = ring->tail;
    return (tail > head ? 0 : ring->capacity) + tail - head - 1;
}

void pysv_ring_write(pysv_ring_t *ring, const void *block, size_t count)
{
    if (count > pysv_ring_room(ring)) {
        ring->dropped_count = ring->dropped_count + (uint32_t)count;
        return;
    }
    PYSV_MEMORY_FENCE();
    const pysv_mic_t *mic = &ring->mic;
    /* The front end removes a DC offset too, but cannot undo the clipping that one causes here. */
    bool removes_dc_offset = mic->gain || mic->format >= PYSV_MIC_U10;
    size_t index = mic->channel == PYSV_RIGHT, stride = mic->channel == PYSV_MONO ? 1 : 2;
    size_t head = ring->head;
    volatile int16_t *samples = ring->samples;
    for (; count; count--, index += stride) {
        int32_t value = read_sample_q8(mic->format, block, index);
        value = (removes_dc_offset ? remove_dc_offset(ring, value) : value) >> (8 - mic->gain);
        samples[head] = (int16_t)(value > 32767 ? 32767 : value < -32768 ? -32768 : value);
        head = head + 1 == ring->capacity ? 0 : head + 1;
    }
    PYSV_MEMORY_FENCE();
    ring->head = head;
}

size_t pysv_ring_peek(const pysv_ring_t *ring, const int16_t **samples)
{
    size_t head = ring->head, tail = ring->tail;
    PYSV_MEMORY_FENCE();
    *samples = ring->samples + tail;
    return (head < tail ? ring->capacity : head) - tail;
}

void pysv_ring_consume(pysv_ring_t *ring, size_t count)
{
    size_t tail = ring->tail + count;
    ring->position += (uint32_t)count;
    PYSV_MEMORY_FENCE();
    ring->tail = tail == ring->capacity ? 0 : tail;
}

uint32_t pysv_ring_get_position(const pysv_ring_t *ring) { return ring->position; }

void pysv_ring_clear(pysv_ring_t *ring)
{
    /* dropped_count is read before head, so that a concurrent overrun is still reported. */
    uint32_t dropped_count = ring->dropped_count;
    PYSV_MEMORY_FENCE();
    size_t head = ring->head, tail = ring->tail;
    ring->position += (uint32_t)((head < tail ? ring->capacity : 0) + head - tail);
    ring->position += dropped_count - ring->reported_count;
    ring->reported_count = dropped_count;
    ring->tail = head;
}

bool pysv_ring_overran(pysv_ring_t *ring)
{
    bool has_overrun = ring->dropped_count != ring->reported_count;
    if (has_overrun) {
        pysv_ring_clear(ring);
    }
    return has_overrun;
}
