/* From reset to the main loop, on Cortex-M and on RISC-V. */
#include "board.h"

/* From sections.ld. */
extern uint32_t stack_end[], data_image[], data_start[], data_end[], spare_start[];

void handle_reset(void);

void handle_reset(void)
{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20; /* compilers copy through the FPU's registers */
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    const uint32_t *source = data_image;
    for (volatile uint32_t *word = data_start; (uintptr_t)word < (uintptr_t)spare_start; word++) {
        *word = (uintptr_t)word < (uintptr_t)data_end ? *source++ : 0;
    }
    firmware_boot();
    for (;;) {
        if (!firmware_step()) {
            board_sleep();
        }
    }
}

__attribute__((aligned(4))) void handle_fault(void)
{
    for (;;) {
        board_unlock(false);
    }
}

#ifdef __riscv
__asm__(".pushsection .boot, \"ax\"\n"
        ".option push\n"
        ".option arch, +zicsr\n"
        "       la sp, stack_end\n"
        "       la t0, handle_fault\n"
        "       csrw mtvec, t0\n"
        "       tail handle_reset\n"
        ".option pop\n"
        ".popsection");
#else
/* A board that takes interrupts adds its vectors after these, in the section .boot.interrupts. */
__attribute__((used, section(".boot"))) static const struct {
    uint32_t *stack;
    void (*handlers[15])(void);
} vectors = {stack_end,
             {handle_reset, handle_fault, handle_fault, handle_fault, handle_fault, handle_fault}};
#endif
