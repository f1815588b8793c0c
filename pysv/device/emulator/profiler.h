/* Attributes counts to stages, and measures the peak stack. The Unicorn hooks use it on the host,
 * and the QEMU monitor in the guest, so profiler_t has the same layout on both. */
#ifndef PROFILER_H
#define PROFILER_H

#include <stdbool.h>
#include <stdint.h>

/* cffi: begin */
#define PROFILER_MAX_STAGES 512
#define PROFILER_MAX_DEPTH 32

/* Stage 0 is the code that is not measured. */
typedef struct {
    uint32_t peak_stack; /* bytes below base_sp */
    uint32_t base_sp;    /* where stage 0 was left */
    uint32_t stage, depth;
    struct {
        uint32_t return_address, caller_stage;
    } calls[PROFILER_MAX_DEPTH];
    struct {
        uint64_t instructions, cycles;
    } totals[PROFILER_MAX_STAGES];
} profiler_t;
/* cffi: end */

#define STACK_PAINT 0xa5c3e1f7u

/* The stack region: its lowest word, that word's guest address, and how many words are unused. */
typedef struct {
    uint32_t *words;
    uint32_t address, free_word_count;
} stack_region_t;

/* The free stack is painted on leaving stage 0, and searched for writes on returning to it. */
static inline void set_stage(profiler_t *profiler, uint32_t stage, uint32_t sp, stack_region_t stack)
{
    if (stage && !profiler->stage) {
        for (uint32_t i = 0; i < stack.free_word_count; i++) {
            stack.words[i] = STACK_PAINT;
        }
        profiler->base_sp = profiler->base_sp ? profiler->base_sp : sp;
    } else if (!stage && profiler->stage) {
        uint32_t painted = 0;
        while (painted < stack.free_word_count && stack.words[painted] == STACK_PAINT) {
            painted++;
        }
        uint32_t used = profiler->base_sp - stack.address - 4 * painted;
        profiler->peak_stack = used > profiler->peak_stack ? used : profiler->peak_stack;
        profiler->base_sp = sp == profiler->base_sp ? 0 : profiler->base_sp; /* else a callback */
    }
    profiler->stage = stage;
}

static inline void push_call(profiler_t *profiler, uint32_t return_address)
{
    profiler->calls[profiler->depth].return_address = return_address;
    profiler->calls[profiler->depth++].caller_stage = profiler->stage;
}

#endif
