/* pysv: speaker verification in integer C99.
 *
 *     pysv_init -> pysv_begin -> pysv_push ... -> pysv_end -> pysv_verify
 *                                                          or pysv_enroll_take
 *
 * The caller owns all memory. Work memory, weights and profiles must be 4-byte aligned, and must
 * stay in place while they are in use. Separate sessions share nothing and may run in separate
 * threads. A name ending in _qN holds the real value times 2^N. */
#ifndef PYSV_H
#define PYSV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* cffi: begin */

/* ---- Statuses ---- */

typedef enum {
    /* generated: begin */
    PYSV_OK = 0, /* done */
    PYSV_SILENT = 1, /* no speech: the audio is silent or holds only a steady sound */
    PYSV_TOO_SHORT = 2, /* too little speech */
    PYSV_TOO_LONG = 3, /* a pass phrase may hold at most 4 s of speech */
    PYSV_NOT_SPEECH = 4, /* the sound is not speech */
    PYSV_TOO_MUCH_AUDIO = 5, /* the audio is longer than 4 hours */
    PYSV_BAD_RATE = 6, /* the sample rate is not 8, 16, 32, 44.1 or 48 kHz */
    PYSV_OTHER_BANDWIDTH = 7, /* only one of this audio and the enrollment is narrowband, like 8 kHz audio */
    PYSV_OVERRUN = 8, /* audio was lost because it arrived faster than it was processed */
    PYSV_BROKEN_SIGNAL = 9, /* the samples are swapped, doubled or wrapped around: pysv check names the fault */
    PYSV_WRONG_CLOCK = 10, /* the speech is at twice or half its natural speed: the sample rate is wrong */
    PYSV_REPEATED_TAKE = 20, /* this take and an earlier one hold the same recording, or the same played prompt */
    PYSV_TAKES_DISAGREE = 21, /* this take disagrees with the others: another person, or other words */
    PYSV_TOO_MANY_TAKES = 22, /* a profile holds at most 10 takes of a phrase, or 200 of free speech */
    PYSV_NEEDS_MORE = 23, /* the enrollment needs more speech or more takes */
    PYSV_WRITE_FAILED = 24, /* the profile could not be written */
    PYSV_NO_ROOM = 25, /* there is no room for the profile */
    PYSV_LOW_MARGIN = 26, /* the score is too near the threshold to adapt the profile */
    PYSV_SEVERAL_SPEAKERS = 27, /* the recording holds more than one speaker */
    PYSV_WORDS_ALIKE = 29, /* this word is too like another in the list: choose ten distinct words */
    PYSV_NOT_A_PROFILE = 40, /* not a pysv profile */
    PYSV_DAMAGED = 41, /* the profile is damaged or cut short */
    PYSV_NEWER_FORMAT = 42, /* the file was made by a newer version of pysv */
    PYSV_FLOAT_PROFILE = 43, /* the profile was made by the float engine, which alone can use it */
    PYSV_FIXED_PROFILE = 44, /* the profile was made by the fixed-point core, not the float engine */
    PYSV_OTHER_METHOD = 45, /* the profile was made with another method or other options */
    PYSV_OTHER_WEIGHTS = 46, /* the profile was made with weights that are not available */
    PYSV_BAD_WEIGHTS = 47, /* the weights are damaged, or are for another method */
    PYSV_OLDER_FRONT_END = 48, /* the profile was made with an earlier front end: enroll again */
    PYSV_NOT_MIGRATABLE = 49, /* only a profile of the method phrase can be rebuilt for other weights: enroll again */
    PYSV_BAD_ARGUMENT = 60, /* an argument or option is out of range */
    PYSV_BAD_MEMORY = 61, /* memory is too small or not 4-byte aligned */
    PYSV_BAD_ORDER = 62, /* the calls came in the wrong order */
    PYSV_BAD_FAR = 63, /* the calibration does not reach that false accept rate */
    PYSV_UNSUPPORTED = 64, /* this method cannot do that */
    PYSV_SELFTEST_FAILED = 65, /* this build does not compute the same bits as the desktop */
    PYSV_NO_PROMPT = 66, /* the method challenge needs a prompt */
    PYSV_LOCKED_OUT = 80, /* locked after too many failed attempts */
    PYSV_NEEDS_SETUP = 81, /* the board is not in set-up mode */
    PYSV_NO_SUCH_USER = 82, /* no such user is enrolled */
    PYSV_FLASH_FAILED = 83, /* the flash could not be programmed or erased */
    PYSV_OTHER_FLASH = 84, /* the store was made with another flash size, page or program unit */
    PYSV_NO_FLASH = 85, /* no flash region: flash.bytes, flash.size, flash.program or flash.erase is 0 */
    PYSV_BAD_FLASH = 86, /* flash.page must be a power of two from 1024 to 262144, flash.unit one from 4 to 512, and flash.size at least 4 whole pages (3 if they exceed 32 kB) */
    PYSV_PROMPT_EXPIRED = 87 /* the prompt has expired */
    /* generated: end */
} pysv_status_t;

/* The cause in a sentence. The text costs flash only if this is called. */
const char *pysv_status_text(pysv_status_t status);

/* What a status is about. After AUDIO, STREAM or UTTERANCE, another take may succeed. */
typedef enum {
    PYSV_CLASS_SUCCESS,
    PYSV_CLASS_AUDIO,      /* the sound is unusable */
    PYSV_CLASS_STREAM,     /* audio was lost on its way */
    PYSV_CLASS_UTTERANCE,  /* the take may not join the enrollment */
    PYSV_CLASS_ENROLLMENT, /* the enrollment has too much or too little speech */
    PYSV_CLASS_STORAGE,
    PYSV_CLASS_FILE,  /* a profile or the weights */
    PYSV_CLASS_USAGE, /* an argument, the call order or the build */
    PYSV_CLASS_ACCESS /* the lock denies the request */
} pysv_status_class_t;

pysv_status_class_t pysv_get_status_class(pysv_status_t status);

/* ---- Choosing a method ---- */

/* A build links only the methods that it names. */
typedef struct pysv_method pysv_method_t;
/* cffi: end */
extern const pysv_method_t pysv_phrase, pysv_speech, pysv_phrase_lite, pysv_speech_lite, pysv_challenge;
extern const pysv_method_t pysv_vq, pysv_dtw, pysv_vq_dtw;
extern const pysv_method_t pysv_gmm_kmeans, pysv_gmm_lbg, pysv_gmm_vqit;
/* cffi: begin */

typedef enum { PYSV_MFCC, PYSV_LPCC, PYSV_LPC } pysv_features_t;
typedef enum { PYSV_CALIBRATED, PYSV_TH1, PYSV_TH2 } pysv_rule_t;

/* The published methods' choices. All zero for the other methods. */
typedef struct {
    uint8_t features;    /* a pysv_features_t */
    uint8_t rule;        /* a pysv_rule_t */
    uint16_t size;       /* mixture components, or centroids of the enrollment (N_R) */
    uint16_t probe_size; /* centroids of the probe (N_T) */
    uint32_t max_frames; /* more frames than this are thinned evenly */
    uint32_t seed;
} pysv_options_t;

typedef struct {
    const pysv_method_t *method;
    const uint8_t *weights; /* a weights file, read in place */
    size_t weights_size;
    pysv_options_t options;
} pysv_setup_t;

/* ---- Sessions ---- */

typedef struct pysv pysv_t;

/* Bytes of work memory that a session needs, or 0 if the setup is not valid. */
size_t pysv_work_size(const pysv_setup_t *setup);

/* Checks the setup and its weights, and builds a session inside `work`. The setup is copied. */
pysv_status_t pysv_init(pysv_t **session, const pysv_setup_t *setup, void *work, size_t work_size);

/* Whether the session's method checks the words, so that a take is one short phrase. */
bool pysv_is_text_dependent(const pysv_t *sv);

/* ---- Capturing a take ---- */

/* Starts a take of mono audio at 8000, 16000, 32000, 44100 or 48000 Hz. */
pysv_status_t pysv_begin(pysv_t *sv, uint32_t rate_hz);

/* Starts the next take of the same stream, keeping the estimate of the noise floor. */
pysv_status_t pysv_again(pysv_t *sv);

/* Takes any number of samples; the block size never changes a result. Once it has failed,
 * it keeps that status, and pysv_activity keeps following the audio. */
pysv_status_t pysv_push(pysv_t *sv, const int16_t *samples, size_t count);

typedef enum {
    PYSV_QUIET,    /* nothing heard yet, or only a click */
    PYSV_SPEAKING, /* a sound has begun */
    PYSV_PAUSED    /* it has been over for about half a second: a listener ends the take here */
} pysv_activity_t;

pysv_activity_t pysv_activity(const pysv_t *sv);

/* What an endpointer needs to know of the take so far. Levels are in half dB. */
typedef struct {
    uint8_t speech_level; /* of its loudest sustained speech; 0 if it has none */
    uint8_t level;        /* of the newest frame */
    uint8_t frame_gap;    /* frames since one passed the energy VAD, at most 255 */
    bool has_frames;      /* any has passed */
    bool is_loud;         /* the newest frame is well over the noise floor */
    bool is_speech;       /* it is speech, within 24 dB of speech_level */
} pysv_vad_state_t;

pysv_vad_state_t pysv_get_vad_state(const pysv_t *sv);

/* Ends the take. Only after PYSV_OK can it be verified or enrolled. */
pysv_status_t pysv_end(pysv_t *sv);

typedef struct {
    uint32_t frames;   /* of speech, 16 ms each */
    uint8_t level_db;  /* of the loud speech, over one least significant bit */
    uint8_t snr_db;    /* that level over the noise */
    uint8_t treble_db; /* the loudest sound above 4.5 kHz against the loudest below 3.4 kHz, +100 */
} pysv_quality_t;

/* Describes the take so far; final after pysv_end, even if that refused it. */
pysv_quality_t pysv_quality(const pysv_t *sv);

/* ---- Profiles ---- */

/* A checked view of a profile's bytes, which are read in place. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint32_t weights_id; /* the id of the extractor that made it */
    pysv_options_t options;
    uint8_t method_id;
    uint8_t takes;
} pysv_profile_t;

/* Checks the format and the checksum. Open a profile again whenever its bytes may have changed. */
pysv_status_t pysv_profile_open(pysv_profile_t *profile, const uint8_t *bytes, size_t size);

/* Whether the session has the method, options and extractor that made the profile. */
pysv_status_t pysv_check_profile(const pysv_t *sv, const pysv_profile_t *profile);

/* The most bytes that a profile of this many takes can need. */
size_t pysv_profile_limit(const pysv_t *sv, unsigned takes);

/* ---- Verifying ---- */

#define PYSV_CALIBRATION_POINTS 10

/* Thresholds for the false accept rates 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02 and 0.01%.
 * Only the first `points` are known, and a lower rate is refused. */
typedef struct {
    uint32_t points;
    int32_t threshold_q16[PYSV_CALIBRATION_POINTS];
} pysv_calibration_t;

/* Zero in any field means the default. */
typedef struct {
    uint32_t far_ppm; /* false accepts in a million impostor attempts; by default 10000 (1%) */
    uint32_t among;   /* how many profiles this take is tried on; the rate holds over them all */
    const pysv_calibration_t *calibration; /* by default the profile's, or else the weights' */
} pysv_policy_t;

typedef struct {
    int32_t score_q16; /* higher is more alike */
    int32_t threshold_q16;
    bool accepted;
    bool same_words; /* probably the phrase, in any voice; true for methods that ignore words */
} pysv_result_t;

/* Compares the ended take with a profile. Call it again for other profiles. `policy` may be NULL.
 * With any status but PYSV_OK, result->accepted is false. PYSV_OTHER_BANDWIDTH is a rejection with
 * its likely cause: the result is whole, and it counts as a failed attempt. */
pysv_status_t pysv_verify(pysv_t *sv, const pysv_profile_t *profile, const pysv_policy_t *policy,
                          pysv_result_t *result);

/* The status that pysv_verify would give for this policy, with no take. A NULL profile stands for
 * one that has no calibration of its own. */
pysv_status_t pysv_check_policy(const pysv_t *sv, const pysv_profile_t *profile,
                                const pysv_policy_t *policy);

/* ---- Watching a stream for enrolled phrases ----
 *
 *     pysv_begin -> pysv_watch -> pysv_watch_poll ... -> pysv_watch_end -> pysv_watch_poll
 *
 * Any call that captures, verifies or finishes an enrollment stops the watch. */

#define PYSV_MAX_WATCHED 10

/* Whether the method and its weights have a phrase spotter, which a watch needs. With one,
 * pysv_verify finds the phrase within the take, and decides as a single-attempt watch would. */
bool pysv_has_spotter(const pysv_t *sv);

/* After pysv_end: false if the take had over 4.3 s of sound, so that a spotter's history kept
 * only its loudest speech for pysv_verify. A watch searches all of a recording. */
bool pysv_holds_recording(const pysv_t *sv);

/* Starts a watch on the stream. The profiles and `policy`, which may be NULL, are not copied. A
 * profile that does not fit the session is ignored, unless none does. With `is_single_attempt`,
 * the stream gives exactly one attempt: its first phrase, or else a rejection or a refusal. */
pysv_status_t pysv_watch(pysv_t *sv, const pysv_profile_t *profiles, size_t count,
                         const pysv_policy_t *policy, bool is_single_attempt);

typedef struct {
    pysv_status_t status;               /* as from pysv_verify */
    pysv_result_t result;               /* with same_words, it counts as an attempt */
    uint8_t profile_index;              /* of the closest profile */
    uint32_t first_sample, last_sample; /* of the phrase, from pysv_watch on, modulo 2^32 */
} pysv_attempt_t;

typedef enum {
    PYSV_POLL_NEEDS_AUDIO, /* all samples are consumed, and no work is pending */
    PYSV_POLL_BUSY,        /* the budget is spent: poll again */
    PYSV_POLL_ATTEMPT      /* *attempt is filled in */
} pysv_poll_state_t;

/* Consumes samples, advancing *samples and reducing *count, for at most `budget` slices of work; 0
 * is no limit. A slice is one frame, or one step of a verification, during which no samples are
 * consumed. Neither the budget nor the block size changes a result. After an accepted attempt, the
 * phrase is the session's ended take until the next poll. */
pysv_poll_state_t pysv_watch_poll(pysv_t *sv, const int16_t **samples, size_t *count,
                                  uint32_t budget, pysv_attempt_t *attempt);

/* The stream has ended. Poll with no samples until PYSV_POLL_NEEDS_AUDIO. */
void pysv_watch_end(pysv_t *sv);

typedef enum {
    PYSV_WATCH_STOPPED, /* a poll discards its samples */
    PYSV_WATCH_IDLE,    /* no work is pending and no phrase is in progress: it is safe to sleep */
    PYSV_WATCH_ACTIVE
} pysv_watch_state_t;

pysv_watch_state_t pysv_get_watch_state(const pysv_t *sv);

/* ---- Prompts, for the method `challenge` ----
 *
 * Its enrollment is 30 takes of one word each: the ten words in order, three times. */

#define PYSV_PROMPT_LENGTH 4
#define PYSV_PROMPT_RANDOM_SIZE 16

typedef struct {
    uint8_t words[7]; /* indices from 0 to 9 */
    uint8_t length;   /* 3 to 6 */
} pysv_prompt_t;

bool pysv_is_challenge(const pysv_t *sv);

/* Draws `length` distinct words, without bias, from PYSV_PROMPT_RANDOM_SIZE unpredictable bytes.
 * PYSV_BAD_ARGUMENT if those are all 0x00 or all 0xFF. */
pysv_status_t pysv_draw_prompt(const uint8_t *random, unsigned length, pysv_prompt_t *prompt);

/* Copies the prompt for later verifications, or with NULL clears it. Without one, pysv_verify returns
 * PYSV_NO_PROMPT. The caller must use each prompt for one attempt only. */
pysv_status_t pysv_set_prompt(pysv_t *sv, const pysv_prompt_t *prompt);
bool pysv_has_prompt(const pysv_t *sv);

/* ---- Enrolling ---- */

#define PYSV_PROFILE_BLOCK 256

/* Where a new profile goes. `write` appends bytes, and returns false if it could not. Each take
 * ends on a multiple of PYSV_PROFILE_BLOCK bytes, and must by then be readable at `bytes`, so flash
 * with any program unit up to that size will do. */
typedef struct {
    bool (*write)(void *context, const uint8_t *data, size_t size);
    void *context;
    const uint8_t *bytes;
    size_t capacity;
    size_t block_size; /* 512 for flash with that program unit; any other value is the default */
} pysv_sink_t;

/* Starts a profile, outside a take. With `earlier`, which may be NULL, it starts from that one's
 * takes and calibration; `earlier` must then stay in place until the end. The sink is copied. */
pysv_status_t pysv_enroll_begin(pysv_t *sv, const pysv_sink_t *sink, const pysv_profile_t *earlier);

/* Adds the ended take. With an earlier profile, it must pass pysv_verify against that one. A take
 * that is refused writes nothing, and the enrollment can continue. */
pysv_status_t pysv_enroll_take(pysv_t *sv);

/* The policy of that verification from now on; NULL at first. It must stay in place. */
void pysv_enroll_set_policy(pysv_t *sv, const pysv_policy_t *policy);

/* For the rules Th1 and Th2, after the owner's last take: the ended take is another speaker's. */
pysv_status_t pysv_enroll_contrast(pysv_t *sv);

/* How much of the advised amount has been given, 0 to 100: three takes, or 10 s of free speech. */
unsigned pysv_enroll_percent(const pysv_t *sv);

/* Writes the summary and the checksum. `calibration`, if not NULL, is kept in the profile. */
pysv_status_t pysv_enroll_finish(pysv_t *sv, const pysv_calibration_t *calibration, size_t *size);

/* ---- Changing a profile ---- */

/* Each call that has a sink writes a complete new profile there, and sets *size. It never changes
 * `profile`, which the sink must not overlap, and it ends any open enrollment. All but pysv_adapt
 * must be called outside a take, and may discard the ended one. */

/* PYSV_OK if pysv_migrate can rebuild the profile for this session. It needs to only if
 * pysv_check_profile gives PYSV_OTHER_WEIGHTS. */
pysv_status_t pysv_check_migration(const pysv_t *sv, const pysv_profile_t *profile);

/* Rebuilds every take from its mel spectra with the session's extractor. No take is refused. A
 * calibration for the old extractor is left out. */
pysv_status_t pysv_migrate(pysv_t *sv, const pysv_profile_t *profile, const pysv_sink_t *sink,
                           size_t *size);

#define PYSV_MAX_ADAPTED_TAKES 4

/* PYSV_OK if pysv_adapt would add the ended take, which got `result` against this profile. */
pysv_status_t pysv_check_adaptation(const pysv_t *sv, const pysv_profile_t *profile,
                                    const pysv_result_t *result);

/* Adds the ended take, marked as adapted, if it was accepted well above the threshold. If the
 * profile is full, it replaces the oldest adapted take; it never replaces an enrolled one. */
pysv_status_t pysv_adapt(pysv_t *sv, const pysv_profile_t *profile, const pysv_result_t *result,
                         const pysv_sink_t *sink, size_t *size);

unsigned pysv_count_adapted(const pysv_profile_t *profile);

/* Removes the take at `index`, from 0. PYSV_NEEDS_MORE if too little enrolled speech would stay. */
pysv_status_t pysv_drop_take(pysv_t *sv, const pysv_profile_t *profile, unsigned index,
                             const pysv_sink_t *sink, size_t *size);

/* Removes every adapted take. */
pysv_status_t pysv_discard_adapted(pysv_t *sv, const pysv_profile_t *profile,
                                   const pysv_sink_t *sink, size_t *size);

/* CRC-32 as in zlib. Start from 0, and pass each result in to go on. */
uint32_t pysv_crc32(uint32_t crc, const void *data, size_t size);

/* cffi: end */

#include "pysv_lock.h"

#ifdef __cplusplus
}
#endif
#endif
