/* Interrupts on the emulated Cortex-M boards. */
#ifndef CORTEX_M_H
#define CORTEX_M_H

#include "emulated.h"

/* Declares the handlers by interrupt number. They follow the system vectors of start.c. */
#define INTERRUPT_VECTORS \
    __attribute__((used, section(".boot.interrupts"))) static void (*const handlers[])(void)

static inline void enable_interrupt(unsigned number)
{
    REGISTER(0xe000e100 + number / 32 * 4) = 1u << number % 32;
}

/* Interrupts are masked during the check, so a byte that arrives after it still ends the WFI. */
static inline void wait_for_interrupt(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
    if (receive_buffer_is_empty()) {
        __asm__ volatile("wfi");
    }
    __asm__ volatile("cpsie i" ::: "memory");
}

#endif
