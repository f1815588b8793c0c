#include "unicorn_hooks.h"

static uint32_t read_register(void *uc, const hook_state_t *state, int register_id)
{
    uint64_t value = 0;
    state->read_register(uc, register_id, &value);
    return (uint32_t)value;
}

static void switch_stage(void *uc, hook_state_t *state, uint32_t stage)
{
    uint32_t sp = read_register(uc, state, state->sp_register);
    uint32_t free_word_count = sp > state->stack_address ? (sp - state->stack_address) / 4 : 0;
    set_stage(&state->profiler, stage, sp,
              (stack_region_t){state->stack, state->stack_address, free_word_count});
}

void count_block(void *uc, uint64_t address, uint32_t size, hook_state_t *state)
{
    profiler_t *profiler = &state->profiler;
    code_site_t *site = state->previous_site;
    if (site && address != state->next_address) {
        site->cycles += site->cost.branch_cycles;
        profiler->totals[profiler->stage].cycles += site->cost.branch_cycles;
    }
    /* After a tail call, several stages end at one address. */
    while (profiler->depth && address == profiler->calls[profiler->depth - 1].return_address) {
        switch_stage(uc, state, profiler->calls[--profiler->depth].caller_stage);
    }
    uint64_t offset = address - state->code_address;
    if (offset >= state->code_size) {
        state->previous_site = 0;
        return;
    }
    state->previous_site = site = &state->sites[offset / 2];
    state->next_address = (uint32_t)address + size;
    if (site->marked_stage && site->marked_stage - 1u != profiler->stage &&
        profiler->depth < PROFILER_MAX_DEPTH) {
        push_call(profiler, read_register(uc, state, state->link_register) & ~1u);
        switch_stage(uc, state, site->marked_stage - 1u);
    }
    if (site->block_size != size) {
        site->block_size = (uint16_t)size;
        site->cost = compute_block_cost(state->timing_model, state->code + offset / 2, size / 2);
    }
    site->instructions += site->cost.instructions;
    site->cycles += site->cost.cycles;
    profiler->totals[profiler->stage].instructions += site->cost.instructions;
    profiler->totals[profiler->stage].cycles += site->cost.cycles;
    if (!--state->remaining_blocks) {
        state->stop(uc);
    }
}

void check_alignment(void *uc, int access, uint64_t address, int size, int64_t value,
                     hook_state_t *state)
{
    (void)access, (void)value;
    if (address & (uint64_t)(size - 1)) {
        state->unaligned_address = (uint32_t)address;
        state->stop(uc);
    }
}
