/* The sources are the Cortex-M0+ manual (Arm DDI 0484, table 3-1), the Cortex-M4 manual (Arm DDI
 * 0439, sections 3.3 and 7.2) and the pipeline details in lowRISC's Ibex guide. Where a manual gives
 * a range, the tables take its midpoint. */
#include "timing.h"

#define M0PLUS_BRANCH_CYCLES 1
#define M4_BRANCH_CYCLES 2 /* the pipeline refill: 1 to 3 */
#define M4_DIVIDE_CYCLES 7 /* 2 to 12 */

static unsigned count_bits(unsigned bits) { return bits ? 1 + count_bits(bits & (bits - 1)) : 0; }

/* The cycles of a 16-bit PUSH, POP, LDM or STM; 0 for any other instruction. */
static unsigned get_multiple_transfer_cycles(unsigned opcode)
{
    if ((opcode & 0xf600) == 0xb400) {
        return 1 + count_bits(opcode & 0x1ff);
    }
    return (opcode & 0xf000) == 0xc000 ? 1 + count_bits(opcode & 0xff) : 0;
}

/* Assumes the single-cycle multiplier, which the RP2040, SAM D21 and STM32G0 have. */
static unsigned get_m0plus_cycles(unsigned opcode, unsigned second)
{
    if (opcode >= 0xe800) { /* BL; or MRS, MSR or a barrier */
        return (second & 0xd000) == 0xd000 ? 3 - M0PLUS_BRANCH_CYCLES : 3;
    }
    if (opcode >= 0x4800 && opcode < 0xa000) { /* a single load or store */
        return 2;
    }
    unsigned cycles = get_multiple_transfer_cycles(opcode);
    return cycles ? cycles : 1;
}

/* A single load or store. Registers are bit masks. */
typedef struct {
    bool is_load, has_register_offset;
    unsigned address_registers, data_register;
} transfer_t;

static bool decode_transfer(unsigned opcode, unsigned second, transfer_t *transfer)
{
    const unsigned sp = 1u << 13, pc = 1u << 15;
    bool is_load = opcode >> 11 & 1;
    unsigned base = 1u << (opcode >> 3 & 7), data = 1u << (opcode & 7);
    if ((opcode & 0xfe00) == 0xf800) {
        bool is_indexed = !(opcode & 0x80) && !(second & 0xfc0) && (opcode & 15) != 15;
        unsigned index = is_indexed ? 1u << (second & 15) : 0;
        *transfer = (transfer_t){opcode >> 4 & 1, is_indexed, 1u << (opcode & 15) | index,
                                 1u << (second >> 12)};
    } else if ((opcode & 0xf000) == 0x5000) {
        *transfer = (transfer_t){opcode >= 0x5600, true, base | 1u << (opcode >> 6 & 7), data};
    } else if (opcode >= 0x6000 && opcode < 0x9000) {
        *transfer = (transfer_t){is_load, false, base, data};
    } else if ((opcode & 0xf000) == 0x9000 || (opcode & 0xf800) == 0x4800) {
        *transfer = (transfer_t){is_load, false, opcode < 0x9000 ? pc : sp, 1u << (opcode >> 8 & 7)};
    } else {
        return false;
    }
    return true;
}

static unsigned get_m4_fpu_cycles(unsigned opcode, unsigned second)
{
    if ((opcode & 0xffe0) == 0xec40) { /* VMOV of two core registers */
        return 2;
    }
    if ((opcode & 0xff20) == 0xed00) { /* VLDR, VSTR */
        return second & 0x100 ? 3 : 2;
    }
    if ((opcode & 0xfe00) == 0xec00) { /* VLDM, VSTM, VPUSH, VPOP */
        return 1 + (second & 0xff);
    }
    if (second & 0x10) { /* VMOV of one core register, VMRS, VMSR */
        return 1;
    }
    switch (opcode & 0xb0) {
    case 0x00: /* VMLA, VMLS */
    case 0x10: /* VNMLA, VNMLS */
    case 0x90: /* VFNMA, VFNMS */
    case 0xa0: /* VFMA, VFMS */
        return 3;
    case 0x80: /* VDIV */
        return 14;
    case 0xb0:
        return (opcode & 15) == 1 && (second & 0xc0) == 0xc0 ? 14 : 1; /* VSQRT */
    default:
        return 1;
    }
}

/* `*loaded_register` is the destination of the previous instruction if that was a single load, and
 * otherwise 0. A load or store after a load overlaps it, unless its address needs that register. */
static unsigned get_m4_cycles(unsigned opcode, unsigned second, unsigned *loaded_register)
{
    transfer_t transfer;
    unsigned previous = *loaded_register;
    *loaded_register = 0;
    if (decode_transfer(opcode, second, &transfer)) {
        bool overlaps = previous && !(previous & transfer.address_registers);
        bool is_buffered = !transfer.is_load && !transfer.has_register_offset;
        *loaded_register = transfer.is_load ? transfer.data_register : 0;
        return overlaps || is_buffered ? 1 : 2;
    }
    if (opcode < 0xe800) {
        unsigned cycles = get_multiple_transfer_cycles(opcode);
        return cycles ? cycles : 1;
    }
    if ((opcode & 0xfe40) == 0xe800) { /* LDM, STM */
        return 1 + count_bits(second);
    }
    if ((opcode & 0xfe40) == 0xe840) { /* LDRD, STRD; or TBB, TBH or an exclusive access */
        return opcode & 0x120 ? 3 : 2;
    }
    if ((opcode & 0xffd0) == 0xfb90) {
        return M4_DIVIDE_CYCLES;
    }
    return (opcode & 0xfc00) == 0xec00 ? get_m4_fpu_cycles(opcode, second) : 1;
}

/* The two-stage Ibex, with its single-cycle multiplier. `opcode` is an instruction's low halfword. */
static unsigned get_ibex_cycles(unsigned opcode, unsigned second, uint8_t *branch_cycles)
{
    bool is_wide = (opcode & 3) == 3;
    bool is_conditional = is_wide ? (opcode & 0x7f) == 0x63 : (opcode & 0xc003) == 0xc001;
    *branch_cycles = is_conditional ? 2 : 1;
    if (is_wide ? (opcode & 0x5f) == 0x03 : (opcode & 0x6001) == 0x4000) { /* a load or store */
        return 2;
    }
    if ((opcode & 0x7f) == 0x33 && second >> 9 == 1) { /* DIV or REM; MULH; MUL */
        unsigned function = opcode >> 12 & 7;
        return function >= 4 ? 38 : function ? 2 : 1;
    }
    return 1;
}

block_cost_t compute_block_cost(timing_model_t model, const uint16_t *code, uint32_t halfword_count)
{
    block_cost_t cost = {0, 0, model == TIMING_CORTEX_M4 ? M4_BRANCH_CYCLES : M0PLUS_BRANCH_CYCLES};
    unsigned loaded_register = 0;
    for (uint32_t i = 0; i < halfword_count; cost.instructions++) {
        unsigned opcode = code[i++];
        bool is_wide = model == TIMING_IBEX ? (opcode & 3) == 3 : opcode >= 0xe800;
        unsigned second = is_wide ? code[i++] : 0;
        unsigned cycles = model == TIMING_IBEX ? get_ibex_cycles(opcode, second, &cost.branch_cycles)
                          : model == TIMING_CORTEX_M4 ? get_m4_cycles(opcode, second, &loaded_register)
                                                      : get_m0plus_cycles(opcode, second);
        cost.cycles = (uint16_t)(cost.cycles + cycles);
    }
    return cost;
}
