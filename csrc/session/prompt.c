/* The public calls that draw and set the prompt of the method `challenge`. */
#include "../base/bytes.h"
#include "../generated/challenge.h"
#include "session.h"

#define WORD_COUNT PYSV_CHALLENGE_WORD_COUNT

static bool is_valid_length(unsigned length)
{
    return length >= PYSV_CHALLENGE_MIN_PROMPT_LENGTH && length <= PYSV_CHALLENGE_MAX_PROMPT_LENGTH;
}

bool pysv_is_challenge(const pysv_t *sv)
{
    return sv->context.setup.method->required_utterance_count;
}

/* Writes the sequence of distinct words that has this rank, by a partial Fisher-Yates shuffle. */
static void decode_prompt(uint32_t rank, unsigned length, pysv_prompt_t *prompt)
{
    uint8_t words[WORD_COUNT];
    for (uint8_t i = 0; i < WORD_COUNT; i++) {
        words[i] = i;
    }
    for (unsigned i = 0; i < length; i++) {
        const unsigned selected = i + rank % (WORD_COUNT - i);
        prompt->words[i] = words[selected];
        words[selected] = words[i];
        rank /= WORD_COUNT - i;
    }
    prompt->length = (uint8_t)length;
}

pysv_status_t pysv_draw_prompt(const uint8_t *random, unsigned length, pysv_prompt_t *prompt)
{
    pysv_zero(prompt, sizeof *prompt);
    if (!random || !is_valid_length(length)) {
        return PYSV_BAD_ARGUMENT;
    }
    uint32_t prompt_count = 1;
    for (unsigned i = 0; i < length; i++) {
        prompt_count *= WORD_COUNT - i;
    }
    /* Rejection sampling: the values that remain are a multiple of prompt_count. Zero is rejected
     * too, which catches a generator that is not running. */
    const uint32_t max_value = UINT32_MAX / prompt_count * prompt_count;
    for (size_t offset = 0; offset < PYSV_PROMPT_RANDOM_SIZE; offset += 4) {
        const uint32_t value = pysv_get_u32(random + offset);
        if (value && value <= max_value) {
            decode_prompt(value % prompt_count, length, prompt);
            return PYSV_OK;
        }
    }
    return PYSV_BAD_ARGUMENT;
}

pysv_status_t pysv_set_prompt(pysv_t *sv, const pysv_prompt_t *prompt)
{
    if (!pysv_is_challenge(sv)) {
        return PYSV_UNSUPPORTED;
    }
    pysv_prompt_t *current = sv->context.state; /* the start of pysv_challenge_state_t */
    bool is_valid = prompt && is_valid_length(prompt->length);
    for (size_t i = 0; is_valid && i < prompt->length; i++) {
        is_valid = prompt->words[i] < WORD_COUNT;
    }
    pysv_zero(current, sizeof *current);
    if (is_valid) {
        pysv_copy(current, prompt, sizeof *prompt);
    }
    return is_valid || !prompt ? PYSV_OK : PYSV_BAD_ARGUMENT;
}

bool pysv_has_prompt(const pysv_t *sv)
{
    return pysv_is_challenge(sv) && ((const pysv_prompt_t *)sv->context.state)->length;
}
