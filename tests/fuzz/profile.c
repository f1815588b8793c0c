/* Arbitrary bytes as a profile, with the checksum repaired so that they reach each method's parser.
 */
#include "../c/profiles.h"
#include "fuzz.h"

static pysv_t *sessions[32];

static void extend_profile(pysv_t *sv, const pysv_profile_t *base_profile)
{
    static uint32_t memory[1 << 15];
    pysv_buffer_t buffer;
    pysv_profile_t new_profile;
    size_t size;
    pysv_sink_t sink = pysv_buffer_sink(&buffer, memory, sizeof memory);
    if (pysv_enroll_begin(sv, &sink, base_profile) == PYSV_OK) {
        OK(capture_synthetic_speech(sv, 3));
        (void)pysv_enroll_take(sv);
        if (pysv_enroll_finish(sv, NULL, &size) == PYSV_OK) {
            OK(pysv_profile_open(&new_profile, sink.bytes, size));
        }
    }
    OK(capture_synthetic_speech(sv, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < setup_count && !sessions[i]; i++) {
        sessions[i] = create_session(all_setups[i]);
        OK(capture_synthetic_speech(sessions[i], 0));
    }
    uint8_t *bytes = memcpy(malloc(size + !size), data, size);
    pysv_profile_t profile;
    if (size >= 4) {
        repair_checksum(bytes, size);
    }
    if (pysv_profile_open(&profile, bytes, size) == PYSV_OK) {
        for (size_t i = 0; i < setup_count; i++) {
            check_verify_invariants(sessions[i], &profile);
            /* Training is slow, so only one input in 32 is extended. */
            if (bytes[size - 1] < 8 && pysv_check_profile(sessions[i], &profile) == PYSV_OK) {
                extend_profile(sessions[i], &profile);
            }
        }
    }
    free(bytes);
    return 0;
}
