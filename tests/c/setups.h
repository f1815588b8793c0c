/* Every fixed-point method with its built-in weights. tests/sanitized.py defines them. */
#ifndef SETUPS_H
#define SETUPS_H

#include "check.h"

extern const pysv_setup_t phrase_setup, phrase_lite_setup, speech_lite_setup;
extern const pysv_setup_t *const all_setups[];
extern const size_t setup_count;

/* Allocates exactly pysv_work_size bytes, so that ASan detects any access beyond them. */
static inline pysv_t *create_session(const pysv_setup_t *setup)
{
    pysv_t *sv;
    size_t size = pysv_work_size(setup);
    OK(pysv_init(&sv, setup, malloc(size), size));
    return sv;
}

#endif
