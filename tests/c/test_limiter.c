#include "check.h"

static pysv_limiter_t limiter;

static void test_the_fifth_failure_locks_and_each_further_one_doubles(uint32_t now_ms)
{
    static const uint32_t waits_s[] = {0, 0, 0, 0, 30, 60, 120, 240, 480, 960, 1920, 3840};
    pysv_limiter_init(&limiter, 0, now_ms);
    for (size_t i = 0; i < COUNT(waits_s); i++) {
        pysv_limiter_count(&limiter, false, now_ms);
        EQUAL(pysv_limiter_wait_ms(&limiter, now_ms), waits_s[i] * 1000);
        now_ms += waits_s[i] * 1000;
        CHECK(!waits_s[i] || pysv_limiter_wait_ms(&limiter, now_ms - 1) == 1);
        EQUAL(pysv_limiter_wait_ms(&limiter, now_ms), 0);
    }
    pysv_limiter_count(&limiter, true, now_ms);
    EQUAL(limiter.failures, 0);
    EQUAL(pysv_limiter_wait_ms(&limiter, now_ms), 0);
}

static void test_attempts_per_day_are_bounded(void)
{
    unsigned attempt_counts[2] = {0};
    pysv_limiter_init(&limiter, 0, 0);
    for (uint32_t now_ms = 0; now_ms < 2 * 86400000; now_ms += 1000) {
        while (!pysv_limiter_wait_ms(&limiter, now_ms)) {
            pysv_limiter_count(&limiter, false, now_ms);
            attempt_counts[now_ms / 86400000]++;
        }
    }
    CHECK(attempt_counts[0] <= 34 && attempt_counts[1] <= 23);
}

static void test_failures_an_hour_and_a_half_apart_never_lock(void)
{
    pysv_limiter_init(&limiter, 3, 0);
    for (uint32_t i = 0, now_ms = 0; i < 1000; i++, now_ms += 5400000) {
        pysv_limiter_count(&limiter, false, now_ms);
        EQUAL(pysv_limiter_wait_ms(&limiter, now_ms), 0);
    }
}

static void test_an_expired_lockout_stays_expired_when_the_clock_wraps(void)
{
    pysv_limiter_init(&limiter, 5, 0);
    for (uint32_t day = 1; day < 200; day++) {
        EQUAL(pysv_limiter_wait_ms(&limiter, day * 86400000), 0);
    }
}

static void test_a_backward_clock_step_does_not_shorten_the_lockout(void)
{
    pysv_limiter_init(&limiter, 5, 1000);
    EQUAL(pysv_limiter_wait_ms(&limiter, 999), 30000);
}

static void test_the_failure_count_saturates(void)
{
    pysv_limiter_init(&limiter, UINT16_MAX, 0);
    pysv_limiter_count(&limiter, false, 0);
    EQUAL(limiter.failures, UINT16_MAX);
    EQUAL(pysv_limiter_wait_ms(&limiter, 0), 3840000);
}

int main(void)
{
    test_the_fifth_failure_locks_and_each_further_one_doubles(0);
    test_the_fifth_failure_locks_and_each_further_one_doubles(UINT32_MAX - 10000);
    test_attempts_per_day_are_bounded();
    test_failures_an_hour_and_a_half_apart_never_lock();
    test_an_expired_lockout_stays_expired_when_the_clock_wraps();
    test_a_backward_clock_step_does_not_shorten_the_lockout();
    test_the_failure_count_saturates();
    return 0;
}
