/* The state of the method `challenge`, and its comparison of an answer with a profile. */
#ifndef PYSV_CHALLENGE_H
#define PYSV_CHALLENGE_H

#include "challenge_words.h"

typedef struct {
    pysv_prompt_t prompt; /* first, where pysv_set_prompt writes it; its length is 0 if unset */
    pysv_unit_row_t rows[PYSV_MAX_STEPS]; /* the spotter's, for the ended utterance */
    pysv_embedding_t embedding;
    int32_t log_norm_q16;
    bool has_embedding; /* the two fields above describe the ended utterance */
    bool has_trusted_word; /* in the open enrollment: the self-test's words may be alike */
} pysv_challenge_state_t;

/* Bytes of context->scratch that the calls below need. */
size_t pysv_challenge_get_scratch_size(void);

/* The average embedding, in context->scratch, of each utterance i whose bit i is set in `mask`. */
const pysv_embedding_t *pysv_challenge_average_embeddings(const pysv_context_t *context,
                                                          const pysv_profile_t *profile,
                                                          uint32_t mask);

/* Sets the fusion features of the analyzed utterance against the prompt's words. The profile has
 * all its utterances, and their sizes are valid. */
void pysv_challenge_compare(const pysv_context_t *context, const pysv_utterance_t *utterance,
                            const pysv_profile_t *profile, int32_t *features_q16);

#endif
