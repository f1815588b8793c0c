/* Assertions and helpers for every C test. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../csrc/include/pysv.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) check_equal((condition) != 0, 1, #condition, __FILE__, __LINE__)
#define EQUAL(actual, expected) \
    check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)
#define OK(call) EQUAL(call, PYSV_OK)

static inline void check_equal(long long actual, long long expected, const char *text,
                               const char *file, int line)
{
    if (actual != expected) {
        fprintf(stderr, "%s:%d: %s is %lld, expected %lld\n", file, line, text, actual, expected);
        abort();
    }
}

/* A pseudo-random number from 0 to limit - 1. The sequence is the same on every platform. */
static inline uint32_t draw_random(size_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((state >> 32) % limit);
}

/* Reads a whole file into a new heap block. */
static inline void *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    CHECK(file && !fseek(file, 0, SEEK_END));
    *size = (size_t)ftell(file);
    rewind(file);
    void *data = malloc(*size);
    EQUAL(fread(data, 1, *size, file), *size);
    fclose(file);
    return data;
}

#endif
