/* Timing tables: the cycles of a basic block, with no flash or bus wait states. */
#ifndef TIMING_H
#define TIMING_H

#include <stdbool.h>
#include <stdint.h>

/* cffi: begin */
typedef enum { TIMING_CORTEX_M0PLUS, TIMING_CORTEX_M4, TIMING_IBEX } timing_model_t;

typedef struct {
    uint16_t instructions;
    uint16_t cycles;       /* if execution falls through to the next address */
    uint8_t branch_cycles; /* added if the last instruction branches */
} block_cost_t;
/* cffi: end */

block_cost_t compute_block_cost(timing_model_t model, const uint16_t *code, uint32_t halfword_count);

#endif
