/* Unicorn hooks that count instructions, cycles and stack. In Python they are ten times slower. */
#include "profiler.h"
#include "timing.h"

/* cffi: begin */
/* The state of one halfword of code, and of the basic block that starts there. */
typedef struct {
    uint64_t instructions, cycles; /* over all executions of the block */
    block_cost_t cost;
    uint16_t block_size; /* bytes, when `cost` was computed */
    uint16_t marked_stage; /* 1 + the stage that lasts until the function here returns; or 0 */
} code_site_t;

typedef struct {
    int (*read_register)(void *uc, int register_id, void *value);
    int (*stop)(void *uc);
    int sp_register, link_register;
    timing_model_t timing_model;

    const uint16_t *code;
    code_site_t *sites;
    uint32_t code_address, code_size;
    uint32_t *stack;
    uint32_t stack_address;

    code_site_t *previous_site; /* NULL when a run starts */
    uint32_t next_address;      /* after the previous block, unless that branches */
    uint64_t remaining_blocks;  /* the run stops when this reaches 0 */
    uint32_t unaligned_address; /* of an access that stopped the run; or 0 */
    profiler_t profiler;
} hook_state_t;

void count_block(void *uc, uint64_t address, uint32_t size, hook_state_t *state);
void check_alignment(void *uc, int access, uint64_t address, int size, int64_t value,
                     hook_state_t *state);
/* cffi: end */
