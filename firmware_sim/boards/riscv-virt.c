/* QEMU's RISC-V "virt" machine. It has no GPIO pins, and RAM stands in for its flash. */
#include "emulated.h"

#define UART(offset) (*(volatile uint8_t *)(0x10000000 + (offset))) /* a 16550 */
enum { DATA, INTERRUPTS, FIFO, LINE, STATE = 5 };
enum { RX_READY = 0x01, TX_READY = 0x20 };
#define UART_INTERRUPT 10

#define PLIC_PRIORITY(number) REGISTER(0x0c000000 + 4 * (number))
#define PLIC_ENABLE REGISTER(0x0c002000)
#define PLIC_CLAIM REGISTER(0x0c200004)

#define TIME_LOW REGISTER(0x0200bff8) /* 10 MHz */
#define TIME_HIGH REGISTER(0x0200bffc)

#define EXTERNAL_INTERRUPT 11
#define GLOBAL_INTERRUPT_ENABLE 8 /* in mstatus */
#define WITH_CSRS(instruction) ".option push\n .option arch, +zicsr\n" instruction "\n .option pop"

/* Every trap arrives here. An exception is fatal. */
__attribute__((interrupt("machine"), aligned(4))) static void handle_trap(void)
{
    int32_t cause;
    __asm__ volatile(WITH_CSRS("csrr %0, mcause") : "=r"(cause));
    if (cause >= 0) {
        handle_fault();
    }
    uint32_t source = PLIC_CLAIM;
    while (UART(STATE) & RX_READY) {
        receive_buffer_push(UART(DATA));
    }
    PLIC_CLAIM = source;
}

static void enable_interrupts(void)
{
    __asm__ volatile(WITH_CSRS("csrsi mstatus, %0")::"i"(GLOBAL_INTERRUPT_ENABLE) : "memory");
}

void board_init(board_t *board)
{
    emulated_init(board);
    UART(LINE) = 3;    /* 8 bits */
    UART(FIFO) = 0xc1; /* on, 14 deep */
    PLIC_PRIORITY(UART_INTERRUPT) = 1;
    PLIC_ENABLE = 1u << UART_INTERRUPT;
    UART(INTERRUPTS) = RX_READY;
    __asm__ volatile(WITH_CSRS("csrw mtvec, %0")::"r"(handle_trap));
    __asm__ volatile(WITH_CSRS("csrw mie, %0")::"r"(1 << EXTERNAL_INTERRUPT));
    enable_interrupts();
}

uint32_t board_now_ms(void)
{
    uint32_t high, low;
    do {
        high = TIME_HIGH;
        low = TIME_LOW;
    } while (high != TIME_HIGH);
    return (uint32_t)(((uint64_t)high << 32 | low) / 10000);
}

int board_read(void) { return receive_buffer_pop(); }

void board_write(uint8_t byte)
{
    while (!(UART(STATE) & TX_READY)) {
    }
    UART(DATA) = byte;
}

void board_unlock(bool open) { (void)open; }

/* Interrupts are masked during the check, so a byte that arrives after it still ends the WFI. */
void board_sleep(void)
{
    __asm__ volatile(WITH_CSRS("csrci mstatus, %0")::"i"(GLOBAL_INTERRUPT_ENABLE) : "memory");
    if (receive_buffer_is_empty()) {
        __asm__ volatile("wfi");
    }
    enable_interrupts();
}
