/* The guest side of qemu_backend.py, for mps3-an547. It reads requests from QEMU's standard input
 * by semihosting, and calls functions of an image in DDR.
 *
 * The image runs in thread mode, on its own stack. A marked function starts with an SVC, and returns
 * to one. The system counter runs only between these traps, and under -icount it counts instructions.
 * This file is built for the Cortex-M0+, so it leaves the image's vector registers unchanged. */
#include "profiler.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COUNTER_LOW REGISTER(0x58100008)
#define COUNTER_HIGH REGISTER(0x5810000c)
#define FAULT_STATUS REGISTER(0xe000ed28)
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)
#define FP_CONTEXT_CONTROL REGISTER(0xe000ef34)

#define SVC_OPCODE 0xdf00
#define TRAP_INSTRUCTIONS 5 /* counted for each trap: the SVC and the ends of handle_svc */
#define THUMB_STATE (1u << 24)
#define PADDED_FRAME (1u << 9)

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { REQUEST_READ, REQUEST_WRITE, REQUEST_RUN };

typedef struct {
    uint32_t arguments[4], r12, lr, pc, xpsr;
} exception_frame_t;

/* The host writes these three. */
profiler_t profiler;
uint32_t mark_count;
struct {
    uint16_t *entry;
    uint16_t stage;
    uint16_t opcode; /* the halfword that the SVC replaces */
} marks[PROFILER_MAX_STAGES];

static uint32_t input_handle, output_handle, stack_address;
static uint16_t *active_entries[PROFILER_MAX_DEPTH];
extern uint32_t stack_end[];

void reset(void), handle_svc(void), handle_fault(void), return_trap(void);
exception_frame_t *dispatch_trap(exception_frame_t *frame);
exception_frame_t *report_fault(const exception_frame_t *frame);

static uint32_t call_host(uint32_t operation, uint32_t first, uint32_t second, uint32_t third)
{
    const uint32_t parameters[] = {first, second, third};
    register uint32_t r0 __asm__("r0") = operation;
    register const uint32_t *r1 __asm__("r1") = parameters;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* Ends QEMU if the host has closed the pipe. */
static void transfer_bytes(uint32_t operation, uint32_t address, uint32_t size)
{
    uint32_t handle = operation == SYS_READ ? input_handle : output_handle;
    while (size) {
        uint32_t remaining = call_host(operation, handle, address, size);
        if (remaining >= size) {
            call_host(SYS_EXIT, 0, 0, 0);
        }
        address += size - remaining;
        size = remaining;
    }
}

/* A stack overflow then faults. The assembler has no PSPLIM for the Cortex-M0+. */
static void set_stack_limit(uint32_t address)
{
    register uint32_t r0 __asm__("r0") = address;
    __asm__ volatile(".inst.w 0xf380880b /* msr psplim, r0 */" ::"r"(r0));
}

static void set_traps(bool enabled)
{
    for (uint32_t i = 0; i < mark_count; i++) {
        *marks[i].entry = enabled ? SVC_OPCODE : marks[i].opcode;
    }
}

/* Sends the outcome of the last run, then serves requests until one starts the next. */
static exception_frame_t *serve_requests(uint32_t fault_status, uint32_t result)
{
    const uint32_t reply[] = {fault_status, result};
    set_traps(false);
    transfer_bytes(SYS_WRITE, (uint32_t)reply, sizeof reply);
    for (;;) {
        struct {
            uint32_t kind, address, size;
        } request;
        transfer_bytes(SYS_READ, (uint32_t)&request, sizeof request);
        if (request.kind != REQUEST_RUN) {
            transfer_bytes(request.kind == REQUEST_READ ? SYS_WRITE : SYS_READ, request.address,
                           request.size);
            continue;
        }
        /* The host has written the arguments and the entry point into a frame at `address`. */
        exception_frame_t *frame = (void *)request.address;
        frame->lr = (uint32_t)return_trap;
        frame->xpsr = THUMB_STATE;
        stack_address = request.address - request.size;
        set_stack_limit(stack_address);
        profiler.stage = profiler.depth = profiler.base_sp = 0;
        set_traps(true);
        return frame;
    }
}

static void switch_stage(const exception_frame_t *frame, uint32_t stage)
{
    uint32_t sp = (uint32_t)(frame + 1) + (frame->xpsr & PADDED_FRAME ? 4 : 0);
    uint32_t free_word_count = ((uint32_t)frame - stack_address) / 4;
    set_stage(&profiler, stage, sp,
              (stack_region_t){(uint32_t *)stack_address, stack_address, free_word_count});
}

/* A function's SVC is removed until it returns, which is sound because the core has no recursion. */
__attribute__((used)) exception_frame_t *dispatch_trap(exception_frame_t *frame)
{
    uint64_t ticks = (uint64_t)COUNTER_HIGH << 32 | COUNTER_LOW;
    COUNTER_LOW = COUNTER_HIGH = 0;
    /* An instruction takes 2^10 ns, and the counter runs at 32 MHz. */
    profiler.totals[profiler.stage].instructions += ((ticks * 125 + 2048) >> 12) - TRAP_INSTRUCTIONS;

    uint16_t *entry = (uint16_t *)frame->pc - 1;
    if (((uint32_t)entry | 1) != (uint32_t)return_trap) {
        uint32_t i = 0;
        while (marks[i].entry != entry) {
            i++;
        }
        *entry = marks[i].opcode;
        active_entries[profiler.depth] = entry;
        push_call(&profiler, frame->lr);
        switch_stage(frame, marks[i].stage);
        frame->pc = (uint32_t)entry;
        frame->lr = (uint32_t)return_trap;
    } else if (profiler.depth) {
        uint32_t depth = --profiler.depth;
        *active_entries[depth] = SVC_OPCODE;
        switch_stage(frame, profiler.calls[depth].caller_stage);
        frame->pc = profiler.calls[depth].return_address & ~1u;
    } else {
        return serve_requests(0, frame->arguments[0]);
    }
    return frame;
}

exception_frame_t *report_fault(const exception_frame_t *frame)
{
    uint32_t status = FAULT_STATUS;
    FAULT_STATUS = status;
    return serve_requests(status ? status : UINT32_MAX, frame->pc);
}

void reset(void)
{
    COPROCESSOR_ACCESS = 0xfu << 20;
    FP_CONTEXT_CONTROL = 0; /* so that a trap pushes 32 bytes and no vector registers */
    input_handle = call_host(SYS_OPEN, (uint32_t) ":tt", 0, 3);
    output_handle = call_host(SYS_OPEN, (uint32_t) ":tt", 4, 3);
    /* Moves thread mode to a process stack inside the main one, and enters the first trap. */
    __asm__ volatile("msr psp, %0\n msr control, %1\n isb\n bl return_trap" ::"r"(stack_end - 512),
                     "r"(2));
}

/* 0x58100000 is the counter's control register. */
__asm__(".syntax unified\n"
        ".thumb_func\n"
        "return_trap:  svc 0\n"
        ".thumb_func\n"
        "handle_fault: ldr r2, =report_fault\n"
        "              b 1f\n"
        ".thumb_func\n"
        "handle_svc:   ldr r0, =0x58100000\n"
        "              movs r1, #0\n"
        "              str r1, [r0]\n"
        "              ldr r2, =dispatch_trap\n"
        "1:            mrs r0, psp\n"
        "              push {r0, lr}\n"
        "              blx r2\n"
        "              msr psp, r0\n"
        "              ldr r0, =0x58100000\n"
        "              movs r1, #1\n"
        "              str r1, [r0]\n"
        "              pop {r0, pc}\n"
        ".ltorg");

__attribute__((used, section(".boot"))) static const struct {
    uint32_t *stack;
    void (*handlers[15])(void);
} vectors = {stack_end, {[0] = reset, [2] = handle_fault, [10] = handle_svc}};
