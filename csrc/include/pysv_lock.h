/* A complete voice lock, and its components. Include pysv.h, which includes this file.
 *
 *     microphone -> ring -> listener -> session -> limiter -> event
 *                                          `- store -'
 *
 * The structures are declared here so that they can be allocated statically. Read only the fields
 * marked "public". Only pysv_lock_feed and pysv_ring_write may be called from an interrupt. */
#ifndef PYSV_LOCK_H
#define PYSV_LOCK_H

/* cffi: begin */
/* ---- Microphones ---- */

typedef enum {
    PYSV_MIC_S16,      /* int16_t */
    PYSV_MIC_S24_HIGH, /* 24 bits at the top of a 32-bit slot, as I2S sends them */
    PYSV_MIC_S24_LOW,  /* 24 bits at the bottom of a 32-bit slot; the top byte is ignored */
    PYSV_MIC_U10,      /* an ADC's 0 to 1023 in a uint16_t, around any offset */
    PYSV_MIC_U12       /* an ADC's 0 to 4095 */
} pysv_mic_format_t;

typedef enum { PYSV_MONO, PYSV_LEFT, PYSV_RIGHT } pysv_channel_t; /* left is first in a pair */

typedef struct {
    uint32_t rate_hz; /* 8000, 16000, 32000, 44100 or 48000 */
    pysv_mic_format_t format;
    pysv_channel_t channel;
    uint8_t gain; /* 0 to 8 steps of 6 dB */
} pysv_mic_t;

/* ---- The ring buffer: one producer, which may be an interrupt, and one consumer ---- */

typedef struct {
    pysv_mic_t mic;
    int16_t *samples;
    size_t capacity;
    volatile size_t head, tail;
    volatile uint32_t dropped_count; /* samples lost to overruns */
    uint32_t reported_count;         /* dropped_count when the ring was last cleared */
    uint32_t position;
    int32_t dc_offset_q12;
    bool has_dc_offset;
} pysv_ring_t;

/* The ring holds capacity - 1 samples, at the microphone's rate. */
pysv_status_t pysv_ring_init(pysv_ring_t *ring, const pysv_mic_t *mic, int16_t *samples,
                             size_t capacity);

/* Converts and stores `count` samples, or stereo pairs, in the microphone's format and native byte
 * order. A block that does not fit is dropped entirely, which is an overrun. */
void pysv_ring_write(pysv_ring_t *ring, const void *block, size_t count);

/* The free space, in samples. */
size_t pysv_ring_room(const pysv_ring_t *ring);

/* Points `samples` at the oldest samples and returns how many are contiguous. They remain valid
 * until they are consumed. */
size_t pysv_ring_peek(const pysv_ring_t *ring, const int16_t **samples);
void pysv_ring_consume(pysv_ring_t *ring, size_t count);

/* The index, modulo 2^32, of the next sample to be consumed among all that were passed to
 * pysv_ring_write, including dropped and cleared samples. */
uint32_t pysv_ring_get_position(const pysv_ring_t *ring);

/* True if an overrun occurred since the last call. The ring is then cleared. */
bool pysv_ring_overran(pysv_ring_t *ring);
void pysv_ring_clear(pysv_ring_t *ring);

/* ---- The listener: feeds a session from the ring, and finds utterances or attempts ---- */

/* Decides where an utterance ends. Counts are in hops of 16 ms, and levels in half dB. */
typedef struct {
    uint16_t hop_count;          /* since the utterance began */
    uint16_t silent_hop_count;   /* in a row, by the energy VAD */
    uint16_t unvoiced_hop_count; /* since sustained speech */
    uint8_t voiced_hop_count;    /* in a row */
    uint8_t background_hop_count;
    uint8_t previous_speech_level; /* of the last prompted utterance */
    bool has_background_talker;
} pysv_endpointer_t;

typedef struct {
    pysv_t *sv;
    pysv_ring_t *ring;
    const pysv_profile_t *profiles;
    const pysv_policy_t *policy;
    uint32_t origin;                    /* the ring's position when the watch began */
    uint32_t first_sample, last_sample; /* of the speech that the endpointer has found */
    pysv_endpointer_t endpointer;
    uint16_t samples_until_hop;
    uint8_t profile_count, state;
    bool prompted, had_overrun, has_speech, is_ending;
} pysv_listener_t;

void pysv_listener_init(pysv_listener_t *listener, pysv_t *sv, pysv_ring_t *ring);

/* Listens from now on. If `prompted`, speech is expected, and 8 s without any is PYSV_SILENT.
 * The methods that ignore words must be prompted. */
pysv_status_t pysv_listener_start(pysv_listener_t *listener, bool prompted);

/* Feeds the session from the ring. True when an utterance is over: with *status PYSV_OK, the take
 * can be verified or enrolled, and flash may be written, until the next call. */
bool pysv_listener_poll(pysv_listener_t *listener, pysv_status_t *status);

/* As pysv_listener_start, for attempts on up to PYSV_MAX_WATCHED profiles. They and `policy`, which
 * may be NULL, are not copied. A profile that does not fit the session is ignored, unless none
 * does. Unprompted, other talk and noise give no attempt. Prompted, each utterance gives one,
 * whatever its words; with no profiles, one with PYSV_OK is an ended take to enroll. */
pysv_status_t pysv_listener_watch(pysv_listener_t *listener, const pysv_profile_t *profiles,
                                  size_t count, const pysv_policy_t *policy, bool prompted);

/* Does at most `budget` slices of work, as pysv_watch_poll does; without a spotter, a decision is
 * one slice. An attempt with PYSV_OK or PYSV_OTHER_BANDWIDTH has a result, and counts. Its samples
 * are positions of the ring. Until the next poll, flash may be written, and an accepted phrase is
 * the session's ended take. */
pysv_poll_state_t pysv_listener_poll_attempt(pysv_listener_t *listener, uint32_t budget,
                                             pysv_attempt_t *attempt);

/* No more audio will come. The polls decide on what has, and the listener then stops. */
void pysv_listener_end(pysv_listener_t *listener);

/* Whether no work is pending and no utterance is in progress, so that it is safe to sleep. */
bool pysv_listener_is_idle(const pysv_listener_t *listener);

/* Drops the take in progress, and leaves the session free for other use. */
void pysv_listener_stop(pysv_listener_t *listener);
/* cffi: end */

/* ---- Flash ---- */

#define PYSV_MAX_FLASH_UNIT 512

/* Offsets are relative to `bytes`. `program` and `erase` return false on failure; when they return,
 * the change must be visible at `bytes`. The three sizes are fixed for the life of a store. */
typedef struct {
    const uint8_t *bytes; /* the memory-mapped region */
    size_t size;          /* a multiple of `page`: see PYSV_STORE_SIZE */
    size_t page;          /* the erase size: a power of two from 1024 to 262144 */
    size_t unit;          /* the program size: a power of two from 4 to 512 */
    /* Programs whole erased units within one page, from 4-byte aligned RAM. `size` is at most 256,
     * or one unit if that is larger. */
    bool (*program)(void *context, size_t offset, const uint8_t *data, size_t size);
    bool (*erase)(void *context, size_t offset);
    void *context;
    /* Optional, where a read cannot tell: encrypted flash, or erased pages that fault when read.
     * The range is one page. */
    bool (*is_erased)(void *context, size_t offset, size_t size);
    /* Optional, for flash with ECC: false if reading any byte of the range would fault. */
    bool (*is_readable)(void *context, size_t offset, size_t size);
    bool erases_to_zero; /* an erased byte reads as 0x00 instead of 0xFF */
} pysv_flash_t;

/* The callbacks, with the result verified: PYSV_OK or PYSV_FLASH_FAILED. */
pysv_status_t pysv_flash_program(const pysv_flash_t *flash, size_t offset, const void *data,
                                 size_t size);
pysv_status_t pysv_flash_erase(const pysv_flash_t *flash, size_t offset);

/* The optional callbacks, or their defaults. */
bool pysv_flash_is_page_erased(const pysv_flash_t *flash, size_t offset);
bool pysv_flash_is_readable(const pysv_flash_t *flash, size_t offset, size_t size);

/* The most bytes that one call of `program` receives. */
size_t pysv_flash_get_block_size(const pysv_flash_t *flash);

/* ---- The store: profiles and the failure count, safe against power cuts ---- */

#define PYSV_USERS 10        /* user numbers are 0 to 9 */
#define PYSV_MAX_PHRASES 4   /* for each user */
#define PYSV_MAX_PROFILES 10 /* in a store; each phrase is one profile */
#define PYSV_ANYONE 255u     /* instead of a user number: all users, or none in an event */

/* Every `user` parameter also accepts this id of one phrase. A plain user number selects phrase 0
 * to read or add to, and all the user's phrases to replace, delete or verify against. */
#define PYSV_PHRASE_ID(user, phrase) ((unsigned)(user) + 16u * ((unsigned)(phrase) + 1u))

/* A region with larger pages is divided into three banks, each of which begins with a log. */
#define PYSV_MAX_SMALL_PAGE 32768u
#define PYSV_BANK_LOG_SIZE 16384u
#define PYSV_BANK_ALLOCATION_SIZE 1024u

/* The size in bytes of a store that can always hold and replace `count` profiles of at most `size`
 * bytes each (see pysv_profile_limit), on flash with this page size. A constant expression. */
#define PYSV_STORE_SIZE(count, size, page)                                                         \
    ((page) * ((page) > PYSV_MAX_SMALL_PAGE                                                        \
                   ? 3 * PYSV_DIVIDE_UP(PYSV_BANK_SIZE(count, size), page)                         \
                   : PYSV_ADD_JOURNAL_PAGES((2 * (count) + 1) * PYSV_DIVIDE_UP(size, page))))
#define PYSV_DIVIDE_UP(dividend, divisor) (((dividend) + (divisor) - 1) / (divisor))
#define PYSV_ADD_JOURNAL_PAGES(pages) ((pages) + ((pages) > 21 ? (pages) / 7 : 3))
#define PYSV_BANK_SIZE(count, size)                                                                \
    (PYSV_BANK_LOG_SIZE +                                                                          \
     ((count) + 1) * PYSV_DIVIDE_UP(size, PYSV_BANK_ALLOCATION_SIZE) * PYSV_BANK_ALLOCATION_SIZE)

typedef struct {
    uint16_t first_block; /* in units of the journal's allocation_size */
    uint16_t word_count;  /* 0 for a free slot */
    uint8_t phrase_id;
} pysv_slot_t;

/* The content of one journal entry: the whole state of a store. */
typedef struct {
    uint16_t failures;
    uint16_t wear_debt; /* of adaptation */
    uint16_t next_page;
    pysv_slot_t slots[PYSV_MAX_PROFILES];
} pysv_index_t;

typedef struct {
    pysv_flash_t flash;
    pysv_index_t index;
    uint32_t sequence;
    size_t segment_size, log_size; /* entries fill the first log_size bytes of each segment */
    size_t end;                    /* of the last segment */
    size_t allocation_size;        /* profiles start at multiples of this */
    size_t newest_offset;          /* of the current entry, or `end` if there is none */
    size_t next_offset;
    uint8_t redundancy; /* entries written since mounting that list the current profiles, up to 2 */
} pysv_journal_t;

typedef struct {
    pysv_journal_t journal;
    size_t draft_offset, draft_size, draft_capacity;
    pysv_status_t status; /* PYSV_OK only while a draft is open and no write has failed */
    uint32_t block[PYSV_MAX_FLASH_UNIT / 4];
} pysv_store_t;

/* Loads the index, and erases what an interrupted change left. A region that holds no store becomes
 * an empty one. A store of a newer format, or with another geometry, is refused unmodified. */
pysv_status_t pysv_store_mount(pysv_store_t *store, const pysv_flash_t *flash);

/* Bit n is set if user n is enrolled. */
unsigned pysv_store_users(const pysv_store_t *store);

/* Validates and opens a profile in place. It remains valid until it is replaced or deleted, or,
 * with pages over PYSV_MAX_SMALL_PAGE, until the next call that writes to the store. */
pysv_status_t pysv_store_profile(const pysv_store_t *store, unsigned user, pysv_profile_t *profile);

/* Opens a draft of at least `size` bytes, or else the largest possible. Pass the sink to
 * pysv_enroll_begin, or call its `write` with the bytes of an existing profile. */
pysv_status_t pysv_store_draft(pysv_store_t *store, size_t size, pysv_sink_t *sink);

/* If the draft is a valid profile, atomically replaces the user's with it and erases the old one.
 */
pysv_status_t pysv_store_commit(pysv_store_t *store, unsigned user);

/* Erases the draft. */
pysv_status_t pysv_store_abandon(pysv_store_t *store);

/* Atomically removes the user, and erases their profiles and any draft. */
pysv_status_t pysv_store_delete(pysv_store_t *store, unsigned user);

uint16_t pysv_store_failures(const pysv_store_t *store);

/* Writes the count even if it is unchanged, so that all attempts cause the same flash operations.
 * With pages over PYSV_MAX_SMALL_PAGE, it returns PYSV_BAD_ORDER while a draft is open. */
pysv_status_t pysv_store_set_failures(pysv_store_t *store, uint16_t failures);

/* ---- Instead of the store: a profile in RAM, to save in a file or in NVS ---- */

typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} pysv_buffer_t;

/* A sink that fills `memory`, which is 4-byte aligned. `buffer` must outlive the sink. */
pysv_sink_t pysv_buffer_sink(pysv_buffer_t *buffer, void *memory, size_t capacity);

/* ---- The rate limiter: the fifth failure starts a 30 s lockout, and each further one doubles it
 */

typedef struct {
    uint16_t failures; /* public: save it whenever it changes, and before revealing a decision */
    uint32_t wait_ms, last_update_ms;
    uint32_t decay_ms; /* `failures` decreases by one every 64 minutes */
} pysv_limiter_t;

/* `failures` is the saved count; its lockout restarts. `now_ms` has any origin, and may wrap. */
void pysv_limiter_init(pysv_limiter_t *limiter, uint16_t failures, uint32_t now_ms);

/* Advances to `now_ms`, which may lower `failures`, and returns the remaining lockout. */
uint32_t pysv_limiter_wait_ms(pysv_limiter_t *limiter, uint32_t now_ms);

void pysv_limiter_count(pysv_limiter_t *limiter, bool accepted, uint32_t now_ms);

/* ---- The lock ---- */

typedef struct {
    pysv_mic_t mic;
    int16_t *ring; /* must hold the audio that arrives between two calls of pysv_lock_poll */
    size_t ring_samples;
    pysv_flash_t flash;
    pysv_policy_t policy; /* the lock sets `among` */
    bool needs_trigger;   /* disables continuous listening for a text-dependent method */
    bool adapt; /* adds confidently accepted utterances to the profile, if the method supports it */
    uint32_t poll_budget; /* the most slices of work in one poll, or 0 for no limit */
} pysv_lock_config_t;

typedef enum {
    PYSV_EVENT_ACCEPTED, /* open for `user` */
    PYSV_EVENT_REJECTED, /* counted as a failure; `wait_ms` is not 0 if that started a lockout */
    PYSV_EVENT_REFUSED,  /* no decision, an aborted enrollment, or an unusable profile: see `status`
                          */
    PYSV_EVENT_TAKEN,    /* the enrollment is at `percent`: prompt again */
    PYSV_EVENT_RETAKE,   /* the take was refused with `status`: prompt again */
    PYSV_EVENT_ENROLLED  /* `user`'s profile is stored */
} pysv_event_kind_t;

typedef struct {
    pysv_event_kind_t kind;
    pysv_status_t status;
    uint8_t user; /* accepted, enrolling or with an unusable profile; otherwise PYSV_ANYONE */
    uint8_t percent;
    uint32_t wait_ms;                 /* until the next attempt is allowed */
    int32_t score_q16, threshold_q16; /* 0 outside set-up mode */
    uint8_t phrase;                   /* which of the user's phrases was accepted or is enrolled */
    /* The utterance's indices, modulo 2^32, among all samples passed to pysv_lock_feed. */
    uint32_t first_sample, last_sample;
    uint8_t word; /* while enrolling for `challenge`: the index of the word to say next */
} pysv_event_t;

typedef struct {
    pysv_t *sv;
    pysv_ring_t ring;        /* public: to record from it, call pysv_lock_stop and do not poll */
    pysv_store_t store;      /* public for pysv_store_users */
    uint16_t unusable_users; /* public: bit n is set if pysv_lock_check_user fails for user n */
    uint16_t unreported_users;
    pysv_listener_t listener;
    pysv_limiter_t limiter;
    pysv_policy_t policy;
    pysv_profile_t profiles[PYSV_MAX_PROFILES]; /* the usable ones */
    uint8_t profile_ids[PYSV_MAX_PROFILES];
    uint8_t profile_count;
    uint8_t task, target_id, refused_take_count;
    uint8_t adaptation_id; /* the profile that the next poll may adapt, or PYSV_ANYONE */
    pysv_result_t adaptation_result;
    uint16_t saved_failures, wear_debt;
    uint32_t wear_update_ms, prompt_ms, poll_budget;
    pysv_status_t migration_status;
    bool is_continuous, is_adaptive, in_setup, is_muted;
    bool is_busy;       /* the listener may have more work */
    bool needs_restart; /* the listener does not match the task or the profiles */
} pysv_lock_t;

/* Mounts the store and migrates the profiles of an earlier extractor, which can take seconds. Each
 * user whose profile remains unusable is reported by one PYSV_EVENT_REFUSED from the first polls.
 * `sv` comes from pysv_init. The configuration is copied, and the lock must not move. Start the
 * microphone afterwards. */
pysv_status_t pysv_lock_init(pysv_lock_t *lock, pysv_t *sv, const pysv_lock_config_t *config,
                             uint32_t now_ms);

/* PYSV_OK if all the user's profiles are usable. Otherwise the cause: PYSV_NO_ROOM if a migration
 * needs more free flash, and any other status if the user must enroll again. */
pysv_status_t pysv_lock_check_user(const pysv_lock_t *lock, unsigned user);

/* Passes a block from the microphone to pysv_ring_write. Safe in an interrupt. */
void pysv_lock_feed(pysv_lock_t *lock, const void *block, size_t count);

/* Does pending work, and returns true if it filled in `event`. With a poll_budget of 0, false means
 * that the ring is empty. With a text-dependent method, it listens whenever it has no other task.
 */
bool pysv_lock_poll(pysv_lock_t *lock, uint32_t now_ms, pysv_event_t *event);

/* True if a poll has no work until more audio arrives, so the processor may wait for an interrupt.
 */
bool pysv_lock_can_sleep(const pysv_lock_t *lock);

/* True if, in addition, no utterance, attempt or enrollment is in progress, so the microphone may
 * be stopped. */
bool pysv_lock_is_idle(const pysv_lock_t *lock);

/* While muted, the lock discards all audio, including an utterance in progress. A trigger or an
 * enrollment stays pending, and its timeout restarts at unmuting. */
void pysv_lock_set_muted(pysv_lock_t *lock, bool is_muted);

/* Verifies the next utterance, whatever its words, against one user or PYSV_ANYONE. */
pysv_status_t pysv_lock_trigger(pysv_lock_t *lock, unsigned user, uint32_t now_ms);

/* For `challenge`, instead of pysv_lock_trigger: draws a prompt from PYSV_PROMPT_RANDOM_SIZE
 * unpredictable bytes, and verifies the next utterance as its answer. The prompt counts as a
 * failure until it is answered correctly, and expires after one attempt or PYSV_PROMPT_LIFETIME_MS.
 */
#define PYSV_PROMPT_LIFETIME_MS 30000u
pysv_status_t pysv_lock_challenge(pysv_lock_t *lock, unsigned user, const uint8_t *random,
                                  uint32_t now_ms, pysv_prompt_t *prompt);

/* The remaining lockout. */
uint32_t pysv_lock_wait_ms(pysv_lock_t *lock, uint32_t now_ms);

/* Cancels any attempt, enrollment or draft. The caller may use the session until the next poll. */
pysv_status_t pysv_lock_stop(pysv_lock_t *lock);

/* The board grants set-up mode, which every call below requires. Ending it cancels an enrollment.
 */
void pysv_lock_setup_mode(pysv_lock_t *lock, bool granted);

/* Starts a guided enrollment, which the polls continue. At its end it replaces the user's profile,
 * or with `add`, extends that profile by one take. It also ends a lockout. */
pysv_status_t pysv_lock_enroll(pysv_lock_t *lock, unsigned user, bool add);

pysv_status_t pysv_lock_delete(pysv_lock_t *lock, unsigned user);

/* Removes one take from the user's profile, or all the takes that adaptation added. */
pysv_status_t pysv_lock_drop_take(pysv_lock_t *lock, unsigned user, unsigned take_index);
pysv_status_t pysv_lock_discard_adapted(pysv_lock_t *lock, unsigned user);

/* The store's calls, restricted to set-up mode. While a draft is open the lock does not listen, and
 * the caller may use the session. The commit refuses a profile that the session can neither use nor
 * migrate. */
pysv_status_t pysv_lock_profile(const pysv_lock_t *lock, unsigned user, pysv_profile_t *profile);
pysv_status_t pysv_lock_draft(pysv_lock_t *lock, size_t size, pysv_sink_t *sink);
pysv_status_t pysv_lock_commit(pysv_lock_t *lock, unsigned user);

#endif
