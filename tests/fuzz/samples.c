/* Arbitrary samples, in any microphone format, through the whole lock with any method. The input is
 * a script: repeated bytes, synthetic speech, calls of the lock and clock steps. */
#include "../c/nor.h"
#include "fuzz.h"

#define MAX_SAMPLES 400000

static nor_t nor;
static pysv_lock_t lock;
static uint32_t now_ms;
static size_t fed_count;

static void poll_lock(void)
{
    pysv_event_t event;
    for (bool has_event;
         (has_event = pysv_lock_poll(&lock, now_ms, &event)) || !pysv_lock_can_sleep(&lock);) {
        if (!has_event) {
            continue;
        }
        CHECK(event.kind != PYSV_EVENT_ACCEPTED || pysv_store_users(&lock.store) >> event.user & 1);
        CHECK(lock.in_setup || !event.score_q16);
    }
}

static void feed_block(const void *block, size_t count)
{
    pysv_lock_feed(&lock, block, count);
    fed_count += count;
    poll_lock();
}

static void feed_repeated_bytes(input_t *input)
{
    uint32_t block[512];
    size_t period = 1 + read_byte(input), count = 1 + read_byte(input);
    for (size_t i = 0; i < sizeof block; i++) {
        uint8_t *bytes = (uint8_t *)block;
        bytes[i] = i < period ? (uint8_t)read_byte(input) : bytes[i - period];
    }
    for (unsigned blocks = read_byte(input); blocks; blocks--) {
        feed_block(block, count);
    }
}

/* Bypasses the format conversion, so that the audio is speech in every format. A high gain makes
 * the samples wrap. */
static void feed_speech(input_t *input, pysv_ring_t *ring)
{
    pysv_synthetic_speech_t synthesizer = {.seed = read_byte(input)};
    int32_t gain = 1 + (int32_t)read_byte(input);
    size_t samples = PYSV_SYNTHETIC_SAMPLES * 3 / 2 - 100 * read_byte(input);
    pysv_mic_t mic = ring->mic;
    ring->mic = (pysv_mic_t){.rate_hz = mic.rate_hz};
    for (uint32_t phase = 0; samples; samples--) {
        int16_t sample = (int16_t)(pysv_synthesize_sample(&synthesizer) * gain / 8);
        for (phase += mic.rate_hz; phase >= 16000; phase -= 16000, fed_count++) {
            pysv_ring_write(ring, &sample, 1);
        }
        if (samples % 64 == 1) {
            poll_lock();
        }
    }
    ring->mic = mic;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t rates_hz[] = {16000, 8000, 32000, 48000};
    static pysv_t *sessions[32];
    static int16_t ring[250];
    input_t input = {data, size};
    size_t method = read_byte(&input) % setup_count;
    unsigned mic_code = read_byte(&input);
    uint8_t gain = (uint8_t)(read_byte(&input) % 9);
    pysv_lock_config_t config = {
        .mic = {rates_hz[mic_code % 4], mic_code / 4 % 5, mic_code / 20 % 3, gain},
        .ring = ring,
        .ring_samples = COUNT(ring),
        .flash = nor_init_plain(&nor, 48, 4096, 256),
        .adapt = true,
        .poll_budget = mic_code / 60,
    };
    sessions[method] = sessions[method] ? sessions[method] : create_session(all_setups[method]);
    OK(pysv_lock_init(&lock, sessions[method], &config, now_ms = 0));
    for (fed_count = 0; input.size && fed_count < MAX_SAMPLES;) {
        unsigned opcode = read_byte(&input), user = opcode / 8 % 2 + (opcode / 128 ? 32 : 0);
        switch (opcode % 8) {
        case 0:
            pysv_lock_setup_mode(&lock, true);
            (void)pysv_lock_enroll(&lock, user, opcode / 16 % 2);
            break;
        case 1:
            pysv_lock_setup_mode(&lock, false);
            break;
        case 2:
            (void)pysv_lock_trigger(&lock, opcode / 16 % 2 ? user : PYSV_ANYONE, now_ms);
            break;
        case 3:
            now_ms += opcode << 23;
            break;
        case 4:
            feed_speech(&input, &lock.ring);
            break;
        case 6:
            pysv_lock_set_muted(&lock, opcode / 8 % 2);
            break;
        case 7:
            (void)(opcode / 16 % 2 ? pysv_lock_drop_take(&lock, user, opcode / 32 % 4)
                                   : pysv_lock_discard_adapted(&lock, user));
            break;
        default:
            feed_repeated_bytes(&input);
        }
    }
    (void)pysv_lock_stop(&lock);
    return 0;
}
