/* The speaker model of `phrase`, in slices of bounded work. Analysis derives an utterance's
 * embedding, noise floor and phonetic template. Comparison warps its template onto each enrolled
 * utterance's, after raising both sides' mel spectra to the same noise floor. */
#ifndef PYSV_PHRASE_SCORING_H
#define PYSV_PHRASE_SCORING_H

#include "../models/encoder.h"
#include "text_dependent.h"

/* The result of analysis. An enrolled utterance's is stored after its spectra. */
typedef struct {
    pysv_phonetic_template_t phonetic;
    pysv_embedding_t embedding;
    int8_t floor[PYSV_BANDS]; /* in half dB over the utterance's level */
} pysv_phrase_data_t;

typedef struct {
    pysv_phrase_data_t data;
    int32_t log_norm_q16; /* of the embedding */
    bool is_analyzed;     /* the fields above describe the current utterance */
} pysv_phrase_probe_t;

/* The progress of an analysis or a comparison. Start from zeros, and preserve context->scratch
 * until it is complete. */
typedef struct {
    uint8_t stage, utterance_index, row_index;
} pysv_phrase_progress_t;

/* Bytes of context->scratch, or 0 if the encoder's record is malformed. */
size_t pysv_phrase_get_scratch_size(const pysv_setup_t *setup);

/* Each does one slice, and returns whether more remain. `tile` describes the encoder's output
 * steps that the slice completed, if any. `features_q16` starts as zeros, and the profile has
 * passed pysv_phrase_check_utterances. */
bool pysv_phrase_advance_analysis(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                  pysv_phrase_progress_t *progress, pysv_phrase_probe_t *probe,
                                  pysv_encoder_tile_t *tile);
bool pysv_phrase_advance_comparison(const pysv_context_t *context,
                                    const pysv_utterance_t *utterance,
                                    const pysv_phrase_probe_t *probe, const pysv_profile_t *profile,
                                    pysv_phrase_progress_t *progress, int32_t *features_q16);

/* PYSV_DAMAGED if the size of an enrolled utterance is wrong. */
pysv_status_t pysv_phrase_check_utterances(const pysv_profile_t *profile);

/* An enrolled utterance's mel rows, or NULL if its size is wrong. */
const int8_t *pysv_phrase_get_spectra(const pysv_enrolled_utterance_t *enrolled);

/* The average of the profile's embeddings, in context->scratch. */
const pysv_embedding_t *pysv_phrase_average_embeddings(const pysv_context_t *context,
                                                       const pysv_profile_t *profile);

#endif
