import numpy as np
import pytest

from pysv.device.emulator import EmulationError, Emulator, unicorn_backend
from pysv.device.targets import TARGETS
from pysv.device.toolchain import build_image
from tests.device.common import require_target

PROGRAM = r"""
#define NOINLINE __attribute__((noinline))

/* 1 + 3n + 1 instructions, of both widths. */
#ifdef __riscv
__asm__(".global spin\n .type spin, %function\n"
        "spin: li a1, 0\n 1: addi a1, a1, 1000\n addi a0, a0, -1\n bnez a0, 1b\n ret\n"
        ".size spin, . - spin");
#else
__asm__(".syntax unified\n .global spin\n .type spin, %function\n .thumb_func\n"
        "spin: movs r1, #0\n 1: dmb\n subs r0, #1\n bne 1b\n bx lr\n"
        ".size spin, . - spin");
#endif
void spin(int n);

NOINLINE int use_stack(void) { int a[250]; int *volatile p = a; return *p = 1; }
NOINLINE int callback(void) { spin(1000); return use_stack(); }
NOINLINE int inner(void) { spin(100); return callback(); }
int outer(void) { spin(10); return inner() + 1; }

int load(const char *address) { return *(const volatile int *)address; }
int sum(int *out, int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
    return *out = a + b + c + d + e + f + g + h + 100 * i;
}
void crash(void) { __builtin_trap(); }
"""


def open_emulator(target):
    require_target(target)
    return Emulator(build_image([PROGRAM], target, ["outer", "load", "sum", "crash"]), target)


@pytest.fixture(params=TARGETS)
def emulator(request):
    return open_emulator(request.param)


def test_instructions_are_counted_exactly(emulator):
    for count in (1000, 1, 2, 3, 100_000):
        assert emulator.call("spin", count).instructions == 3 * count + 2


def test_counts_by_function_add_up():
    emulator = open_emulator("cortex-m4")
    calls = emulator.call("spin", 1000), emulator.call("spin", 1)
    assert emulator.count_by_function() == {"spin": 3007}
    assert emulator.count_by_function(cycles=True) == {"spin": sum(call.cycles for call in calls)}


def test_arguments_pass_in_registers_on_the_stack_and_by_address(emulator):
    out = np.zeros(1, np.int32)
    assert emulator.call("sum", out, 1, 2, 3, 4, 5, 6, 7, 8, -9).result == out[0] == 36 - 900


def test_the_peak_stack_is_measured(emulator):
    assert 1000 <= emulator.call("outer").stack_bytes <= 1064


def test_a_stage_includes_its_callees_except_a_marked_one(emulator):
    addresses = emulator.image.addresses
    emulator.mark_stages({addresses["inner"]: "inner", addresses["callback"]: None})
    call = emulator.call("outer")
    assert 32 < emulator.stage_instructions["outer"] < 32 + 16
    assert 302 < emulator.stage_instructions["inner"] < 302 + 16
    assert call.stack_bytes <= 48


def test_an_unaligned_load_faults_only_where_the_processor_does(emulator):
    address = emulator.copy_to_ram(bytes([0, 1, 0, 0, 0]))
    if emulator.target.name in ("cortex-m4", "cortex-m55"):
        assert emulator.call("load", address + 1).result == 1
    else:
        with pytest.raises(EmulationError, match="faulted in load"):
            emulator.call("load", address + 1)


def test_a_fault_names_the_function(emulator):
    with pytest.raises(EmulationError, match=f"{emulator.target.name} faulted in crash"):
        emulator.call("crash")


def test_an_endless_loop_is_stopped(monkeypatch):
    monkeypatch.setattr(unicorn_backend, "MAX_BLOCKS_PER_RUN", 1000)
    with pytest.raises(EmulationError, match="in spin: no return after 1,000 basic blocks"):
        open_emulator("cortex-m4").call("spin", 2000)


# Instructions, and their cycles by the processor's manual. r0 points at memory, and r1 is 0.
TIMINGS = {
    "cortex-m0plus": {
        "adds r2, #1; muls r2, r2": 2,
        "ldr r2, [r0]; ldrh r3, [r0, r1]; strb r2, [r0]": 6,
        "push {r4, r5, lr}; pop {r2, r4, r5}; ldm r0!, {r2, r3}": 4 + 4 + 3,
        "cmp r1, #0; bne 1f; beq 1f; nop; 1:": 1 + 1 + 2,
        "mov r3, lr; bl 1f; nop; 1: mov lr, r3": 1 + 3 + 1,
    },
    "cortex-m4": {
        "mla r2, r2, r3, r2; smlad r2, r3, r3, r2; smlal r2, r3, r1, r1": 3,
        "ldr r2, [r0]; ldr.w r3, [r0, #4]; ldrsh r12, [r0, r1]": 4,
        "str r0, [r0]; ldr r2, [r0]; ldr r3, [r2]": 1 + 2 + 2,
        "ldr r2, [r0, r1]; str r2, [r0, r1]; str.w r2, [r0, r1, lsl #2]": 3 + 2,
        "ldrd r2, r3, [r0]; ldm.w r0, {r2, r3, r12}; udiv r2, r0, r0": 3 + 4 + 7,
        "cbnz r1, 1f; cbz r1, 1f; nop; 1:": 1 + 3,
        "vldr s0, [r0]; vadd.f32 s1, s2, s2; vfma.f32 s3, s2, s2; vsqrt.f32 s4, s2": 2 + 1 + 3 + 14,
    },
    "rv32imc": {
        "lw a2, 0(a0); sb a2, 0(a0); add a2, a2, a2": 5,
        "mul a2, a2, a2; mulh a2, a2, a2; divu a2, a0, a0": 1 + 2 + 38,
        "bnez a1, 1f; beq a1, a1, 1f; nop; 1: j 2f; nop; 2:": 1 + 3 + 2,
    },
}


@pytest.mark.parametrize("target", TIMINGS)
def test_cycles_follow_the_manuals(target):
    header, footer = (
        (".syntax unified; .thumb_func", "bx lr") if "cortex" in target else ("", "ret")
    )
    bodies = {f"f{index}": body for index, body in enumerate(["", *TIMINGS[target]])}
    source = "".join(
        f'__asm__("{header}; .global {name}; .type {name}, %function; {name}: {body}; {footer};'
        f'.size {name}, . - {name}");\n'
        for name, body in bodies.items()
    )
    emulator = Emulator(build_image([source], target, bodies), target)
    empty, *cycles = (emulator.call(name, bytes(16), 0).cycles for name in bodies)
    assert [count - empty for count in cycles] == list(TIMINGS[target].values())
