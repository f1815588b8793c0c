#include "check.h"

#define SAMPLES 4096

static pysv_ring_t ring;
static int16_t memory[SAMPLES + 1];

static void init_ring(pysv_mic_format_t format, pysv_channel_t channel, uint8_t gain,
                      size_t capacity)
{
    pysv_mic_t mic = {16000, format, channel, gain};
    OK(pysv_ring_init(&ring, &mic, memory, capacity));
}

static void test_each_signed_format_preserves_every_16_bit_value(void)
{
    for (int32_t value = INT16_MIN; value <= INT16_MAX; value++) {
        int16_t pair[] = {(int16_t)~value, (int16_t)value};
        int32_t high = value * 65536 + 0xAB00, low = (value * 256 & 0xFFFFFF) | 0x5A0000AB;
        init_ring(PYSV_MIC_S16, PYSV_RIGHT, 0, 2);
        pysv_ring_write(&ring, pair, 1);
        EQUAL(memory[0], value);
        init_ring(PYSV_MIC_S24_HIGH, PYSV_MONO, 0, 2);
        memory[0] = pair[0];
        pysv_ring_write(&ring, &high, 1);
        EQUAL(memory[0], value);
        init_ring(PYSV_MIC_S24_LOW, PYSV_MONO, 0, 2);
        memory[0] = pair[0];
        pysv_ring_write(&ring, &low, 1);
        EQUAL(memory[0], value);
    }
}

static void test_channel_selection(void)
{
    const int32_t pairs[] = {1 << 16, 2 << 16, 3 << 16, 4 << 16};
    init_ring(PYSV_MIC_S24_HIGH, PYSV_LEFT, 0, 8);
    pysv_ring_write(&ring, pairs, 2);
    CHECK(memory[0] == 1 && memory[1] == 3);
    init_ring(PYSV_MIC_S24_HIGH, PYSV_RIGHT, 0, 8);
    pysv_ring_write(&ring, pairs, 2);
    CHECK(memory[0] == 2 && memory[1] == 4);
}

/* 0, +1, 0, -1: the high-pass filter changes it by at most 1/1024 of its amplitude, and rounding
 * by 1. */
static int get_wave_sample(size_t i)
{
    return i % 2 ? 2 - (int)(i % 4) : 0;
}

static void check_wave(int amplitude)
{
    for (size_t i = 0; i < SAMPLES; i++) {
        CHECK(abs(memory[i] - get_wave_sample(i) * amplitude) <= amplitude / 1024 + 2);
    }
}

static void test_adc_samples_are_centered_and_scaled_to_16_bits(void)
{
    uint16_t block[SAMPLES];
    for (int bits = 10; bits <= 12; bits += 2) {
        for (int offset = 100; offset < (1 << bits) - 100; offset += 137) {
            for (size_t i = 0; i < SAMPLES; i++) {
                block[i] = (uint16_t)(offset + 100 * get_wave_sample(i));
            }
            init_ring(bits == 10 ? PYSV_MIC_U10 : PYSV_MIC_U12, PYSV_MONO, 0, SAMPLES + 1);
            pysv_ring_write(&ring, block, SAMPLES);
            check_wave(100 << (16 - bits));
        }
    }
}

static void test_gain_removes_the_dc_offset_and_saturates(void)
{
    int32_t block[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        block[i] = (-2000000 + 1000 * get_wave_sample(i)) * 256;
    }
    init_ring(PYSV_MIC_S24_HIGH, PYSV_MONO, 8, SAMPLES + 1);
    pysv_ring_write(&ring, block, SAMPLES);
    check_wave(1000);
    const int32_t extremes[] = {INT32_MIN, INT32_MAX, INT32_MIN};
    init_ring(PYSV_MIC_S24_HIGH, PYSV_MONO, 8, 4);
    pysv_ring_write(&ring, extremes, 3);
    CHECK(memory[0] == 0 && memory[1] == INT16_MAX && memory[2] < 0);
}

static void test_samples_stay_in_order_or_an_overrun_is_reported(void)
{
    int16_t block[40], written = 0, read = 0;
    unsigned overruns = 0;
    init_ring(PYSV_MIC_S16, PYSV_MONO, 0, 101);
    ring.dropped_count = ring.reported_count = UINT32_MAX - 5;
    while (written < 30000) {
        size_t count = draw_random(COUNT(block));
        bool fits = written - read + (int)count <= 100;
        for (size_t i = 0; i < count; i++) {
            block[i] = written++;
        }
        pysv_ring_write(&ring, block, count);
        EQUAL(pysv_ring_overran(&ring), !fits);
        read = fits ? read : written;
        overruns += !fits;
        EQUAL(pysv_ring_get_position(&ring), read);
        const int16_t *samples;
        count = draw_random(pysv_ring_peek(&ring, &samples) + 1);
        for (size_t i = 0; i < count; i++) {
            EQUAL(samples[i], read++);
        }
        pysv_ring_consume(&ring, count);
    }
    CHECK(overruns > 10);
}

static void test_invalid_microphones_are_refused(void)
{
    EQUAL(pysv_ring_init(&ring, &(pysv_mic_t){.rate_hz = 22050}, memory, 8), PYSV_BAD_RATE);
    EQUAL(pysv_ring_init(&ring, &(pysv_mic_t){.rate_hz = 8000, .gain = 9}, memory, 8),
          PYSV_BAD_ARGUMENT);
    EQUAL(pysv_ring_init(&ring, &(pysv_mic_t){.rate_hz = 48000}, memory, 1), PYSV_BAD_MEMORY);
}

int main(void)
{
    test_each_signed_format_preserves_every_16_bit_value();
    test_channel_selection();
    test_adc_samples_are_centered_and_scaled_to_16_bits();
    test_gain_removes_the_dc_offset_and_saturates();
    test_samples_stay_in_order_or_an_overrun_is_reported();
    test_invalid_microphones_are_refused();
    return 0;
}
