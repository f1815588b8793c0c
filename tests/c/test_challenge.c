/* Prompts in the lock: their distribution, single use, expiry and rate limit. */
#include "lock_fixture.h"

extern const pysv_setup_t challenge_setup;

static pysv_prompt_t prompt;

static void test_every_prompt_is_equally_likely(void)
{
    static unsigned counts[10000];
    uint8_t random[PYSV_PROMPT_RANDOM_SIZE] = {0};
    EQUAL(pysv_draw_prompt(random, 4, &prompt), PYSV_BAD_ARGUMENT);
    for (uint32_t value = 1; value <= 5040; value++) {
        pysv_put_u32(random, value);
        OK(pysv_draw_prompt(random, 4, &prompt));
        const uint8_t *words = prompt.words;
        EQUAL(++counts[words[0] * 1000 + words[1] * 100 + words[2] * 10 + words[3]], 1);
        EQUAL(__builtin_popcount(1u << words[0] | 1u << words[1] | 1u << words[2] | 1u << words[3]),
              4);
    }
    pysv_put_u32(random, UINT32_MAX / 5040 * 5040 + 1); /* the first value that would add a bias */
    EQUAL(pysv_draw_prompt(random, 4, &prompt), PYSV_BAD_ARGUMENT);
}

/* tests/c/test_c.py writes each word of each list as a clip. */
static void play_word(unsigned list, unsigned word)
{
    char name[32];
    size_t size;
    snprintf(name, sizeof name, "word-%u-%u", list, word);
    int16_t *samples = read_file(name, &size);
    play_samples(samples, size / 2);
    free(samples);
}

static void play_answer(pysv_prompt_t answer, size_t pause_ms)
{
    event_count = 0;
    play_silence(400);
    for (size_t i = 0; i < answer.length; i++) {
        play_word(4, answer.words[i]);
        play_silence(pause_ms);
    }
    play_silence(1600);
}

static pysv_status_t start_challenge(void)
{
    uint8_t random[PYSV_PROMPT_RANDOM_SIZE];
    for (size_t i = 0; i < sizeof random; i++) {
        random[i] = (uint8_t)draw_random(256);
    }
    return pysv_lock_challenge(&lock, PYSV_ANYONE, random, now_ms, &prompt);
}

static void test_the_guided_enrollment_asks_for_each_word(void)
{
    begin_enrollment(0, false);
    for (unsigned i = 0; i < 30; i++) {
        play_silence(400);
        play_word(1 + i / 10, i % 10);
        play_silence(1000);
        CHECK(event_count == i + 1 && event.word == (i + 1) % 10);
        EQUAL(event.kind, i < 29 ? PYSV_EVENT_TAKEN : PYSV_EVENT_ENROLLED);
    }
    pysv_lock_setup_mode(&lock, false);
}

static void test_an_answer_opens_once(void)
{
    EQUAL(pysv_lock_trigger(&lock, 0, now_ms), PYSV_NO_PROMPT);
    OK(start_challenge());
    const pysv_prompt_t answer = prompt;
    play_answer(answer, 600);
    CHECK(event_count == 1 && event.kind == PYSV_EVENT_ACCEPTED);
    EQUAL(pysv_store_failures(&lock.store), 0);
    play_answer(answer, 0);
    EQUAL(event_count, 0);
    OK(start_challenge());
    play_answer(answer, 0);
    CHECK(event_count == 1 && event.kind == PYSV_EVENT_REJECTED);
    EQUAL(pysv_store_failures(&lock.store), 1);
}

static void test_a_prompt_expires(void)
{
    OK(start_challenge());
    now_ms += PYSV_PROMPT_LIFETIME_MS;
    play_answer(prompt, 0);
    CHECK(event_count == 1 && event.status == PYSV_PROMPT_EXPIRED);
}

static void test_unanswered_prompts_lock_out_across_reboots(void)
{
    while (pysv_store_failures(&lock.store) < 5) {
        OK(start_challenge());
        reboot();
    }
    EQUAL(start_challenge(), PYSV_LOCKED_OUT);
    EQUAL(prompt.length, 0);
    now_ms += 30000;
    OK(start_challenge());
    play_answer(prompt, 0); /* the lockout that this prompt started does not block its answer */
    CHECK(event.kind == PYSV_EVENT_ACCEPTED && event.wait_ms == 0);
}

int main(void)
{
    boot_blank(create_session(&challenge_setup), 64, nor_parts[2]);
    CHECK(pysv_profile_limit(sv, 30) <= 48000);
    config.policy.far_ppm =
        100000; /* These tests are about prompts, so every prompt must be easy. */
    reboot();
    test_every_prompt_is_equally_likely();
    test_the_guided_enrollment_asks_for_each_word();
    test_an_answer_opens_once();
    test_a_prompt_expires();
    test_unanswered_prompts_lock_out_across_reboots();
    return 0;
}
