/* Arm's MPS2 with the AN386 image: a Cortex-M4F at 25 MHz. It has no flash. */
#define UART_BASE 0x40004000
#define UART_INTERRUPT 0
#define FPGA_IO_BASE 0x40028000

#include "mps.h"
