/* The enrolled words of a `challenge` profile, and how well a segment of speech matches each.
 *
 * Utterance i is word i % 10. Its data is a row count and a duration (16 bits each), its own
 * embedding, and the word's template: the spotter rows and then the mel rows, one for each step.
 * The duration and the template are averaged over the word's utterances so far. The word's last
 * utterance therefore holds its final template. */
#ifndef PYSV_CHALLENGE_WORDS_H
#define PYSV_CHALLENGE_WORDS_H

#include "../generated/challenge.h"
#include "../models/embedding.h"
#include "../models/matcher.h"
#include "method.h"

#define PYSV_WORD_HEADER_SIZE (4 + sizeof(pysv_embedding_t))
#define PYSV_WORD_ROW_SIZE (sizeof(pysv_unit_row_t) + PYSV_BANDS)
#define PYSV_MAX_STEPS (PYSV_BLOCK_FRAMES / PYSV_SPOTTER_STRIDE)

typedef struct {
    const pysv_embedding_t *embedding;
    pysv_match_template_t phonetic; /* its row_count is 0 if the utterance's size is wrong */
    const int8_t *mel_rows;
    uint32_t frame_count;
    int32_t speech_q4; /* the duration, as pysv_sum_speech_q4 measures it */
} pysv_word_template_t;

typedef struct {
    pysv_match_column_t column;
    pysv_match_decisions_t decisions[PYSV_MAX_STEPS];
} pysv_word_scratch_t;

pysv_word_template_t pysv_read_word(const pysv_profile_t *profile, unsigned utterance_index);

/* The latest template of `word`, which must have an utterance in the profile. */
pysv_word_template_t pysv_find_word(const pysv_profile_t *profile, unsigned word);

/* The sum of the speech weights, 0 to 16 each, of the rows from `first` up to `end`. */
int32_t pysv_sum_speech_q4(const pysv_unit_row_t *rows, size_t first, size_t end);

/* Aligns `phonetic` with all of 1 to PYSV_MAX_STEPS rows, and writes the row for each template row
 * to `path`. Returns the cost for each template row, including that of speech outside the match. */
int32_t pysv_match_segment_q16(const pysv_match_template_t *phonetic, const pysv_unit_row_t *rows,
                               size_t row_count, uint8_t *path, pysv_word_scratch_t *scratch);

/* The costs of one segment against the enrolled words. A missing word costs PYSV_NO_WORD_COST_Q16.
 */
#define PYSV_NO_WORD_COST_Q16 (16 << 16)
typedef struct {
    int32_t expected_q16, min_other_q16;
} pysv_word_costs_t;

pysv_word_costs_t pysv_compute_word_costs(const pysv_profile_t *profile, unsigned expected_word,
                                          const pysv_unit_row_t *rows, size_t row_count,
                                          pysv_word_scratch_t *scratch);

/* cffi: begin */
/* The lowest cost of one word's template against another's. The profile has all ten words, and
 * `scratch` is a pysv_word_scratch_t. */
int32_t pysv_compute_min_pair_cost_q16(const pysv_profile_t *profile, void *scratch);
/* cffi: end */

/* The mean of the two mel frames of a step, in one band. */
static inline int32_t pysv_get_step_mel(const int8_t *spectra, size_t step, size_t band)
{
    const int8_t *value = spectra + step * PYSV_SPOTTER_STRIDE * PYSV_BANDS + band;
    return (value[0] + value[PYSV_BANDS] + 1) >> 1;
}

#endif
