/* What a method implements, and what the session passes to it. A method never sees the session. */
#ifndef PYSV_METHOD_H
#define PYSV_METHOD_H

#include "../formats/profile_writer.h"
#include "../generated/params.h"

typedef struct pysv_stream_hooks pysv_stream_hooks_t;

/* What a method needs for one setup. Sizes are in bytes. */
typedef struct {
    uint16_t width;        /* of one row of features: a multiple of 4 */
    uint16_t block_frames; /* rows in a block: PYSV_BLOCK_FRAMES, unless the method lowers it */
    size_t state_size;     /* of context->state */
    size_t scratch_size;   /* of context->scratch */
    size_t utterance_size; /* the most that `add` writes */
    size_t summary_size;   /* the most that `finish` writes */
    uint16_t min_frames;   /* in an enrollment, if not the default for its kind of method */
    bool needs_calibration; /* the weights' thresholds do not hold for these options */
    const pysv_stream_hooks_t *stream; /* NULL unless the weights have a phrase spotter */
} pysv_memory_requirements_t;

/* A method's configuration and memory. It does not change after pysv_init. */
typedef struct {
    pysv_setup_t setup;
    void *state;   /* 8-byte aligned; zeroed by pysv_init, and then only the method's */
    void *scratch; /* 8-byte aligned; shared with the front end, so it is valid for one call */
    pysv_memory_requirements_t requirements;
} pysv_context_t;

/* An ended utterance: the output of capture, and the input of verification and enrollment. */
typedef struct {
    int8_t *rows; /* the last block, which for a text-dependent method is the whole utterance */
    size_t row_count;
    pysv_quality_t quality;
    uint32_t fingerprint;    /* identifies the recording */
    int32_t speech_logit_q3; /* the mean log odds of speech in its loudest frames */
    bool is_trusted;         /* known to be the owner's, so `add` must not refuse it */
} pysv_utterance_t;

/* The twin of pysv.reference.methods.base.Method. Hooks marked "optional" may be NULL. What `end`
 * derives from an utterance stays in context->state or in its rows, for the hooks after it. */
struct pysv_method {
    uint8_t id;
    bool is_text_dependent; /* an utterance is one block, and a longer one is refused */
    uint8_t required_utterance_count; /* not 0 only for `challenge`, whose utterances are words */

    /* Checks the options and the weights' records. The container is already checked. */
    pysv_status_t (*get_requirements)(const pysv_setup_t *setup,
                                      pysv_memory_requirements_t *requirements);

    /* Optional. Resets the state for a new utterance. */
    void (*begin)(const pysv_context_t *context);
    /* Optional. Sees every hop of samples; false drops the frame that ends with it. */
    bool (*filter_hop)(const pysv_context_t *context, const int16_t *hop);
    /* One frame (PYSV_FRAME raw samples, and its mel spectrum) to one row. */
    void (*extract_features)(const pysv_context_t *context, const int16_t *frame,
                             const int16_t *mel_q7, int8_t *row);
    /* Optional. 1 to block_frames rows of speech, which may be changed in place. */
    void (*process_block)(const pysv_context_t *context, int8_t *rows, size_t count);
    /* Optional. The utterance is complete and usable: does the work that needs no profile. */
    void (*end)(const pysv_context_t *context, const pysv_utterance_t *utterance);

    /* Sets result->score_q16; may clear same_words; sets threshold_q16 if options.rule is not
     * PYSV_CALIBRATED, and may raise it otherwise. The profile's checksum is good, but every
     * length must still be checked. */
    pysv_status_t (*score)(const pysv_context_t *context, const pysv_utterance_t *utterance,
                           const pysv_profile_t *profile, pysv_result_t *result);
    /* For a method whose `score` is pysv_score_with_fusion: sets its own fusion features (Q16,
     * within +-2^24), which start as zeros. The profile may have no summary yet. */
    pysv_status_t (*compare)(const pysv_context_t *context, const pysv_utterance_t *utterance,
                             const pysv_profile_t *profile, int32_t *features_q16);
    /* Optional. The weights' thresholds are multiples of this, which is below 2^18. */
    uint32_t (*get_threshold_scale_q8)(const pysv_profile_t *profile);

    /* Optional. An enrollment begins, empty (NULL) or from an earlier profile. */
    pysv_status_t (*begin_enrollment)(const pysv_context_t *context, const pysv_profile_t *earlier);
    /* Refuses the utterance, or calls pysv_writer_begin_utterance once and then pysv_write. */
    pysv_status_t (*add)(const pysv_context_t *context, const pysv_utterance_t *utterance,
                         pysv_profile_writer_t *writer);
    /* Optional. The utterance is another speaker's; `enrolled` holds the owner's. */
    pysv_status_t (*add_cohort_utterance)(const pysv_context_t *context,
                                          const pysv_utterance_t *utterance,
                                          const pysv_profile_t *enrolled);
    /* Optional. An enrolled utterance's rows, from which `end` and `add` can rebuild it with any
     * extractor; NULL if its size is wrong. Those hooks must then not change the rows. */
    const int8_t *(*get_spectra)(const pysv_enrolled_utterance_t *enrolled);
    /* Calls pysv_writer_begin_summary once and then pysv_write. */
    pysv_status_t (*finish)(const pysv_context_t *context, pysv_profile_writer_t *writer);
};

/* The weights' record with this four-letter tag, or {NULL, 0}. */
pysv_span_t pysv_find_weights_record(const pysv_setup_t *setup, const char *tag);
/* The same for a tag of two letters and the method's id, such as "CA03". */
pysv_span_t pysv_find_method_record(const pysv_setup_t *setup, const char *prefix);

/* The two words of the record IDnn. */
typedef enum { PYSV_EXTRACTOR_ID, PYSV_BACKEND_ID } pysv_id_kind_t;

uint32_t pysv_read_weights_id(const pysv_setup_t *setup, pysv_id_kind_t kind);

#endif
