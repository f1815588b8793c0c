/* The BBC micro:bit, version 1: an nRF51822, with a Cortex-M0, 256 kB of flash and 16 kB of RAM. */
#include "cortex_m.h"

#define UART_START_RX REGISTER(0x40002000)
#define UART_START_TX REGISTER(0x40002008)
#define UART_RX_READY REGISTER(0x40002108)
#define UART_TX_READY REGISTER(0x4000211c)
#define UART_INTERRUPTS REGISTER(0x40002304)
#define UART_ENABLE REGISTER(0x40002500)
#define UART_TX_PIN REGISTER(0x4000250c)
#define UART_RX_PIN REGISTER(0x40002514)
#define UART_RX REGISTER(0x40002518)
#define UART_TX REGISTER(0x4000251c)
#define UART_BAUD REGISTER(0x40002524)
#define UART_INTERRUPT 2

#define TIMER_START REGISTER(0x40008000)
#define TIMER_CAPTURE REGISTER(0x40008040)
#define TIMER_WIDTH REGISTER(0x40008508)
#define TIMER_PRESCALER REGISTER(0x40008510)
#define TIMER_CAPTURED REGISTER(0x40008540)

#define NVMC_READY REGISTER(0x4001e400)
#define NVMC_MODE REGISTER(0x4001e504)
#define NVMC_ERASE_PAGE REGISTER(0x4001e508)
enum { NVMC_READ, NVMC_WRITE, NVMC_ERASE };

#define GPIO_SET REGISTER(0x50000508)
#define GPIO_CLEAR REGISTER(0x5000050c)
#define GPIO_OUTPUT REGISTER(0x50000518)
#define LOCK_PIN (1u << 3) /* pad 0 of the edge connector */

static void wait_for_nvmc(void)
{
    while (!NVMC_READY) {
    }
}

static bool program_flash(void *context, size_t offset, const uint8_t *data, size_t size)
{
    volatile uint32_t *destination = (void *)((uint8_t *)context + offset);
    bool is_verified = true;
    NVMC_MODE = NVMC_WRITE;
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t word;
        __builtin_memcpy(&word, __builtin_assume_aligned(data + 4 * i, 4), 4);
        destination[i] = word;
        wait_for_nvmc();
        is_verified = is_verified && destination[i] == word;
    }
    NVMC_MODE = NVMC_READ;
    return is_verified;
}

static bool erase_flash(void *context, size_t offset)
{
    NVMC_MODE = NVMC_ERASE;
    NVMC_ERASE_PAGE = (uintptr_t)context + offset;
    wait_for_nvmc();
    NVMC_MODE = NVMC_READ;
    return true;
}

static void handle_uart_interrupt(void)
{
    while (UART_RX_READY) {
        UART_RX_READY = 0;
        receive_buffer_push((uint8_t)UART_RX);
    }
}

INTERRUPT_VECTORS = {[UART_INTERRUPT] = handle_uart_interrupt};

void board_init(board_t *board)
{
    emulated_init(board);
    board->flash.page = 1024;
    board->flash.program = program_flash;
    board->flash.erase = erase_flash;

    GPIO_CLEAR = LOCK_PIN;
    GPIO_OUTPUT = LOCK_PIN;
    TIMER_WIDTH = 3;     /* 32 bits */
    TIMER_PRESCALER = 4; /* 1 MHz */
    TIMER_START = 1;
    UART_TX_PIN = 24;
    UART_RX_PIN = 25;
    UART_BAUD = 0x0ebed000; /* 921600 */
    UART_ENABLE = 4;
    UART_INTERRUPTS = 1u << 2; /* RX ready */
    UART_START_RX = UART_START_TX = 1;
    enable_interrupt(UART_INTERRUPT);
}

/* The timer wraps in 71 minutes. A longer sleep loses time, which can only lengthen a lockout. */
uint32_t board_now_ms(void)
{
    static uint32_t now_ms, counted_us;
    TIMER_CAPTURE = 1;
    uint32_t elapsed_ms = (TIMER_CAPTURED - counted_us) / 1000;
    counted_us += elapsed_ms * 1000;
    return now_ms += elapsed_ms;
}

int board_read(void) { return receive_buffer_pop(); }

void board_write(uint8_t byte)
{
    UART_TX_READY = 0;
    UART_TX = byte;
    while (!UART_TX_READY) {
    }
}

void board_unlock(bool open)
{
    if (open) {
        GPIO_SET = LOCK_PIN;
    } else {
        GPIO_CLEAR = LOCK_PIN;
    }
}

void board_sleep(void) { wait_for_interrupt(); }
