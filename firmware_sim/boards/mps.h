/* The drivers of Arm's MPS2 and MPS3 boards. The including file defines the base addresses. */
#include "cortex_m.h"

#define UART_DATA REGISTER(UART_BASE)
#define UART_STATE REGISTER(UART_BASE + 0x04)
#define UART_CONTROL REGISTER(UART_BASE + 0x08)
#define UART_CLEAR_INTERRUPT REGISTER(UART_BASE + 0x0c)
#define UART_DIVIDER REGISTER(UART_BASE + 0x10)
#define UART_CLOCK_HZ 25000000
enum { TX = 1, RX = 2, RX_INTERRUPT = 8 };

#define LEDS REGISTER(FPGA_IO_BASE)
#define CLOCK_100_HZ REGISTER(FPGA_IO_BASE + 0x14)

static void handle_uart_interrupt(void)
{
    UART_CLEAR_INTERRUPT = RX;
    while (UART_STATE & RX) {
        receive_buffer_push((uint8_t)UART_DATA);
    }
}

INTERRUPT_VECTORS = {[UART_INTERRUPT] = handle_uart_interrupt};

void board_init(board_t *board)
{
    emulated_init(board);
    LEDS = 0;
    UART_DIVIDER = UART_CLOCK_HZ / 921600;
    UART_CONTROL = TX | RX | RX_INTERRUPT;
    enable_interrupt(UART_INTERRUPT);
}

uint32_t board_now_ms(void) { return CLOCK_100_HZ * 10; }

int board_read(void) { return receive_buffer_pop(); }

void board_write(uint8_t byte)
{
    while (UART_STATE & TX) {
    }
    UART_DATA = byte;
}

void board_unlock(bool open) { LEDS = open; }

void board_sleep(void) { wait_for_interrupt(); }
