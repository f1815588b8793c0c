/* A lock on mock flash, and the demo clips to play to it: raw files in the working directory. */
#ifndef LOCK_FIXTURE_H
#define LOCK_FIXTURE_H

#include "nor.h"
#include "profiles.h"
#include "setups.h"

#define HOUR_MS 3600000u

static nor_t nor;
static pysv_lock_t lock;
static pysv_lock_config_t config;
static pysv_t *sv;
static int16_t ring[2000];
static uint32_t now_ms;
static size_t block_size; /* in samples, for pysv_lock_feed */

static pysv_event_t event;   /* the latest */
static unsigned event_count; /* since the last clip began */
static size_t played_count;  /* samples at 16 kHz since the boot */
static size_t clip_start, clip_end, block_fill;

static inline pysv_status_t try_boot(void)
{
    nor_power_up(&nor);
    now_ms = UINT32_MAX - 20000; /* so that the clock wraps in every test */
    played_count = block_fill = event_count = 0;
    if (lock.sv) {
        pysv_listener_stop(&lock.listener);
    }
    return pysv_lock_init(&lock, sv, &config, now_ms);
}

static inline void reboot(void) { OK(try_boot()); }

static inline void boot_blank(pysv_t *session, size_t page_count, nor_part_t part)
{
    config = (pysv_lock_config_t){.mic.rate_hz = 16000, .ring = ring, .ring_samples = COUNT(ring)};
    config.flash = nor_init(&nor, page_count, part);
    block_size = 160;
    sv = session;
    reboot();
}

static inline void poll_lock(void)
{
    do {
        pysv_event_t next_event;
        if (pysv_lock_poll(&lock, now_ms, &next_event)) {
            event = next_event;
            event_count++;
        }
    } while (!pysv_lock_can_sleep(&lock));
}

/* Plays 16 kHz samples, or faint noise if `samples` is NULL. Samples are repeated or skipped to
 * give the microphone's rate. */
static inline void play_samples(const int16_t *samples, size_t count)
{
    static int16_t block[COUNT(ring)];
    static size_t phase;
    for (size_t i = 0; i < count; i++) {
        now_ms += ++played_count % 16 == 0;
        for (phase += config.mic.rate_hz; phase >= 16000; phase -= 16000) {
            int noise = (int)(played_count * 2654435761u >> 13 & 7) - 4;
            block[block_fill++] = (int16_t)(samples ? samples[i] : noise);
            if (block_fill >= block_size) {
                pysv_lock_feed(&lock, block, block_fill);
                block_fill = 0;
                poll_lock();
            }
        }
    }
}

static inline void play_silence(size_t duration_ms) { play_samples(NULL, duration_ms * 16); }

/* Plays a clip between two pauses. `at_midpoint`, if not NULL, is called half way through it. */
static inline void play_clip_with(const char *name, void (*at_midpoint)(void))
{
    size_t size;
    int16_t *samples = read_file(name, &size);
    event_count = 0;
    play_silence(400);
    clip_start = played_count;
    play_samples(samples, size / 4);
    if (at_midpoint) {
        at_midpoint();
    }
    play_samples(samples + size / 4, size / 4);
    clip_end = played_count;
    play_silence(pysv_is_text_dependent(sv) ? 800 : 2000);
    free(samples);
}

static inline void play_clip(const char *name) { play_clip_with(name, NULL); }

#define EXPECT_EVENT(name, expected_kind, expected_status)                                         \
    (play_clip(name), EQUAL(event_count, 1), EQUAL(event.status, expected_status),                 \
     EQUAL(event.kind, expected_kind))
#define EXPECT_ACCEPTED(name) EXPECT_EVENT(name, PYSV_EVENT_ACCEPTED, PYSV_OK)
#define EXPECT_REJECTED(name) EXPECT_EVENT(name, PYSV_EVENT_REJECTED, PYSV_OK)
#define EXPECT_TAKEN(name) EXPECT_EVENT(name, PYSV_EVENT_TAKEN, PYSV_OK)
#define EXPECT_ENROLLED(name) EXPECT_EVENT(name, PYSV_EVENT_ENROLLED, PYSV_OK)
#define EXPECT_REFUSED(name, status) EXPECT_EVENT(name, PYSV_EVENT_REFUSED, status)
#define EXPECT_IGNORED(name) (play_clip(name), EQUAL(event_count, 0))

static inline void begin_enrollment(unsigned user, bool add)
{
    pysv_lock_setup_mode(&lock, true);
    OK(pysv_lock_enroll(&lock, user, add));
}

static inline void enroll_owner(unsigned user)
{
    begin_enrollment(user, false);
    EXPECT_TAKEN("owner-1");
    EXPECT_TAKEN("owner-2");
    EXPECT_ENROLLED("owner-3");
    pysv_lock_setup_mode(&lock, false);
}

static inline void enroll_other(unsigned user)
{
    begin_enrollment(user, false);
    EXPECT_TAKEN("other-1");
    EXPECT_TAKEN("other-2");
    EXPECT_ENROLLED("other-3");
}

#endif
