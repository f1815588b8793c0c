#include "selftest.h"

#include "../base/bytes.h"
#include "../session/session.h"
#include "synthetic_speech.h"

/* Each sample is repeated or dropped to give `rate_hz`, so the core's resamplers are tested too. */
static pysv_status_t capture_utterance(pysv_t *sv, uint32_t seed, uint32_t rate_hz)
{
    pysv_synthetic_speech_t synthesizer = {.seed = seed};
    pysv_status_t status = pysv_begin(sv, rate_hz);
    uint32_t phase = 0;
    for (unsigned i = 0; status == PYSV_OK && i < PYSV_SYNTHETIC_SAMPLES; i++) {
        int16_t sample = pysv_synthesize_sample(&synthesizer);
        for (phase += rate_hz; phase >= PYSV_SAMPLE_RATE; phase -= PYSV_SAMPLE_RATE) {
            status = pysv_push(sv, &sample, 1);
        }
    }
    return status == PYSV_OK ? pysv_end(sv) : status;
}

/* The synthetic utterances share their timing, so the core may refuse one as a replay. That status
 * joins the checksum, and the utterance is then enrolled without those checks. */
static pysv_status_t enroll_utterance(pysv_t *sv, uint32_t *checksum)
{
    pysv_status_t status = pysv_enroll_take(sv);
    uint8_t status_byte = (uint8_t)status;
    *checksum = pysv_crc32(*checksum, &status_byte, 1);
    if (status != PYSV_OK) {
        sv->utterance.is_trusted = true;
        status = pysv_enroll_take(sv);
        sv->utterance.is_trusted = false;
    }
    return status;
}

static pysv_status_t enroll_speaker(pysv_t *sv, const pysv_sink_t *sink, size_t *size,
                                    uint32_t *checksum)
{
    const unsigned utterance_count = pysv_is_challenge(sv)
                                         ? pysv_get_max_takes(sv->context.setup.method)
                                         : PYSV_RECOMMENDED_UTTERANCES;
    pysv_status_t status = pysv_enroll_begin(sv, sink, NULL);
    for (uint32_t number = 1; status == PYSV_OK && number <= utterance_count; number++) {
        status = capture_utterance(sv, number, (number <= 3 ? number : 1) * PYSV_SAMPLE_RATE);
        if (status == PYSV_OK) {
            status = enroll_utterance(sv, checksum);
        }
    }
    return status == PYSV_OK ? pysv_enroll_finish(sv, NULL, size) : status;
}

static pysv_status_t verify_speaker(pysv_t *sv, const pysv_profile_t *profile, uint32_t rate_hz,
                            uint32_t *checksum)
{
    pysv_result_t result = {0};
    pysv_status_t status = capture_utterance(sv, 4, rate_hz);
    if (status == PYSV_OK) {
        status = pysv_verify(sv, profile, NULL, &result);
    }
    pysv_quality_t quality = pysv_quality(sv);
    uint8_t bytes[12] = {(uint8_t)status, quality.level_db, quality.snr_db, quality.treble_db};
    pysv_put_u32(bytes + 4, (uint32_t)result.score_q16);
    pysv_put_u32(bytes + 8, (uint32_t)result.threshold_q16);
    *checksum = pysv_crc32(*checksum, bytes, sizeof bytes);
    return status;
}

pysv_status_t pysv_compute_selftest_checksum(const pysv_setup_t *setup, void *memory, size_t size,
                                     uint32_t *checksum, size_t *profile_size)
{
    pysv_t *sv;
    pysv_buffer_t buffer;
    pysv_profile_t profile;
    pysv_status_t status = pysv_init(&sv, setup, memory, size);
    if (status != PYSV_OK) {
        return status;
    }
    size_t work_size = pysv_work_size(setup);
    pysv_sink_t sink = pysv_buffer_sink(&buffer, (uint8_t *)memory + work_size, size - work_size);
    *checksum = 0;
    status = enroll_speaker(sv, &sink, profile_size, checksum);
    if (status == PYSV_OK) {
        status = pysv_profile_open(&profile, sink.bytes, *profile_size);
    }
    if (status != PYSV_OK) {
        return status;
    }
    (void)pysv_set_prompt(sv, &(pysv_prompt_t){{3, 0, 7, 1}, 4}); /* Other methods refuse it. */
    *checksum ^= pysv_get_u32(sink.bytes + *profile_size - 4); /* the profile's own */
    (void)verify_speaker(sv, &profile, 8000, checksum); /* It may be refused for its bandwidth. */
    return verify_speaker(sv, &profile, PYSV_SAMPLE_RATE, checksum);
}
