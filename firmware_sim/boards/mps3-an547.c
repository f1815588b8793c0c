/* Arm's MPS3 with the AN547 image: a Cortex-M55 with Helium, in the secure state. */
#define UART_BASE 0x59303000
#define UART_INTERRUPT 33
#define FPGA_IO_BASE 0x59302000

#include "mps.h"
