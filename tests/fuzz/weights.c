/* A method's weights with bytes changed and the checksum repaired, through enrollment and
 * verification. */
#include "../c/profiles.h"
#include "fuzz.h"

/* Most mutations are near the start of a record, where its length and its shapes are. */
static void mutate_weights(uint8_t *weights, const pysv_setup_t *original, input_t *input)
{
    size_t record_offset = 8, size = original->weights_size;
    for (unsigned skip = read_byte(input); skip; skip--) {
        record_offset += 8 + pysv_round_up(pysv_get_u32(original->weights + record_offset + 4), 4);
        record_offset = record_offset < size ? record_offset : 8;
    }
    size_t offset = read_byte(input);
    offset += offset < 128 ? 0 : read_byte(input) << (offset & 7) << 1;
    weights[(record_offset + offset) % size] = (uint8_t)read_byte(input);
}

static void enroll_and_verify(pysv_t *sv)
{
    static uint32_t memory[1 << 14];
    pysv_buffer_t buffer;
    pysv_profile_t profile;
    size_t size;
    pysv_sink_t sink = pysv_buffer_sink(&buffer, memory, sizeof memory);
    OK(pysv_enroll_begin(sv, &sink, NULL));
    for (uint32_t take = 0; take < 3; take++) {
        (void)capture_synthetic_speech(sv, take);
        (void)pysv_enroll_take(sv);
    }
    if (pysv_enroll_finish(sv, NULL, &size) == PYSV_OK) {
        OK(pysv_profile_open(&profile, sink.bytes, size));
        (void)capture_synthetic_speech(sv, 3);
        check_verify_invariants(sv, &profile);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_t input = {data, size};
    const pysv_setup_t *original = all_setups[read_byte(&input) % setup_count];
    pysv_setup_t setup = *original;
    uint8_t *weights = memcpy(malloc(setup.weights_size), setup.weights, setup.weights_size);
    while (input.size) {
        mutate_weights(weights, original, &input);
    }
    repair_checksum(weights, setup.weights_size);
    setup.weights = weights;
    size_t work_size = pysv_work_size(&setup);
    void *work = malloc(work_size + !work_size);
    pysv_t *sv;
    if (pysv_init(&sv, &setup, work, work_size) == PYSV_OK) {
        enroll_and_verify(sv);
    }
    free(work);
    free(weights);
    return 0;
}
