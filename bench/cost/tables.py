"""The emulators' tables of docs/results/cost.md and of the README, by marker name."""

import json
from pathlib import Path

from bench.cost.cycle_check import MAX_DIFFERENCE, compare_cycles
from bench.cost.guard import BASELINE_PATH
from bench.cost.kernels import KERNELS, RESAMPLERS, KernelCost
from bench.cost.methods import (
    FIXED_POINT_METHODS,
    MAIN_METHODS,
    measure_verification,
    read_corpus_trials,
)
from bench.cost.peers.build import COMPILERS
from bench.cost.peers.kernels import PEERS
from bench.report import format_table
from pysv.benchmark.lock_cost import measure_lock_cost
from pysv.device.targets import TARGETS
from pysv.device.toolchain import BuildOptions
from pysv.methods import ALL_METHODS
from pysv.session import Cost, Setup

type Blocks = dict[str, str]

TARGET_LABELS = {"cortex-m0plus": "M0+", "cortex-m4": "M4", "cortex-m55": "M55", "rv32imc": "RV32"}
ARM_TARGETS = [name for name in TARGET_LABELS if TARGETS[name].is_thumb]
KERNEL_LABELS = {"mfcc": "MFCC", "dtw": "DTW", "mixture": "Gaussians", "encoder": "Layer"}
COMPILER_CASES = {
    "Zig `-O2`": ("zig", ()),
    "GCC `-O2`": ("gcc", ()),
    "GCC `-Os`": ("gcc", ("-Os",)),
}


def format_count(value: float) -> str:
    scale, prefix = (1e6, "M") if value >= 999_500 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / scale:.3g}{prefix}"


def format_counts(instructions: float, cycles: float | None, unit_count: float = 1) -> str:
    return "/".join(format_count(each / unit_count) for each in (instructions, cycles) if each)


def _format_rate(cost: Cost) -> str:
    return format_counts(cost.instructions, cost.cycles, cost.audio_seconds)


def _format_kilobytes(size: int) -> str:
    return f"{size / 1000:.1f}"


def _find_lowest(costs: list[KernelCost]) -> KernelCost:
    """The lowest instructions and the lowest cycles, which may come from different builds."""
    return min(costs)._replace(cycles=costs[0].cycles and min(cost.cycles or 0 for cost in costs))


def measure_kernels(_: Path) -> Blocks:
    rows, summary = [], []
    for name, label in KERNEL_LABELS.items():
        pysv_costs = [KERNELS[name].count(BuildOptions(target)) for target in ARM_TARGETS]
        peers = {
            peer: [
                _find_lowest([measure(target, cc) for cc in COMPILERS]) for target in ARM_TARGETS
            ]
            for peer, measure in PEERS[name].items()
        }
        for library, costs in {"pysv": pysv_costs, **peers}.items():
            sizes = map(_format_kilobytes, costs[1][2:])
            rows.append([label, library, *(format_counts(*cost[:2]) for cost in costs), *sizes])
        best = [_find_lowest(list(costs)) for costs in zip(*peers.values(), strict=True)]
        ratios = [
            "/".join(
                f"{a / b:.2f}" for a, b in zip(peer[:2], pysv_cost[:2], strict=True) if a and b
            )
            for peer, pysv_cost in zip(best, pysv_costs, strict=True)
        ]
        rows.append([label, "**Ratio**", *ratios, "", ""])
        summary.append([label, *ratios])
    labels = [TARGET_LABELS[target] for target in ARM_TARGETS]
    header = ["Best peer's instructions/cycles over pysv's", *(f"Cortex-{x}" for x in labels)]
    return {
        "kernels": format_table(["Kernel", "Library", *labels, "Flash", "RAM"], rows),
        "readme-cost-kernels": format_table(header, summary),
    }


def measure_resamplers(_: Path) -> Blocks:
    rows = [
        [rate, *(format_counts(*KERNELS[name].count(BuildOptions(t))[:2]) for t in TARGET_LABELS)]
        for name, rate in RESAMPLERS.items()
    ]
    return {"conversion": format_table(["Hz", *TARGET_LABELS.values()], rows)}


def format_methods(_: Path) -> Blocks:
    """From the guard's baseline, which CI keeps current."""
    baseline = json.loads(BASELINE_PATH.read_text())

    def format_rates(symbol: str, field: str) -> list[str]:
        keys = (f"{target}, {symbol}, {field}" for target in TARGET_LABELS)
        return [format_counts(baseline.get(key, 0), baseline.get(f"{key} cycles")) for key in keys]

    rows, summary = [], []
    for method in FIXED_POINT_METHODS:
        label, rates = f"`{method.name}`", format_rates(method.c_symbol, "verifying")
        sizes = [
            _format_kilobytes(
                max(baseline[f"{target}, {method.c_symbol}, {field}"] for target in ARM_TARGETS[:2])
            )
            for field in ("flash_bytes", "ram_bytes")
        ]
        rows.append([label, *rates, *sizes])
        if method in MAIN_METHODS:
            summary.append([label, *sizes, rates[1]])
    rows.append(
        ["`features`, one frame of `phrase`", *format_rates("pysv_phrase", "features"), "", ""]
    )
    header = ["Method", "Flash, kB", "RAM, kB", "Cortex-M4 instructions/cycles for 1 s of audio"]
    return {
        "methods": format_table(["Method", *TARGET_LABELS.values(), "Flash", "RAM"], rows),
        "readme-cost": format_table(header, summary),
    }


def measure_compilers(corpus: Path) -> Blocks:
    trials, rows = read_corpus_trials(corpus / "phrase")[:2], []
    for label, (compiler, flags) in COMPILER_CASES.items():
        builds = (BuildOptions(target, compiler, flags) for target in ARM_TARGETS[:2])
        costs = [measure_verification(Setup.of("phrase"), build, trials) for build in builds]
        rows.append([label, *map(_format_rate, costs), _format_kilobytes(costs[1].flash_bytes)])
    return {"compilers": format_table(["Compiler", "M0+", "M4", "Flash"], rows)}


def measure_locks(_: Path) -> Blocks:
    rows = []
    for target in ARM_TARGETS[:2]:
        clock_mhz = TARGETS[target].typical_clock_mhz
        for method in (*MAIN_METHODS, ALL_METHODS["challenge"]):
            cost = measure_lock_cost(Setup.of(method.name), BuildOptions(target), clock_mhz)
            loads = cost.quiet_load, cost.speech_load, cost.added_user_load
            rows.append(
                [
                    TARGET_LABELS[target],
                    f"`{method.name}`",
                    *map(_format_kilobytes, (cost.flash_bytes, cost.ram_bytes)),
                    cost.ring_samples,
                    *(format_counts(x.instructions, x.cycles) if x else "" for x in loads),
                    f"{cost.longest_poll_ms:.1f}",
                    "none" if cost.decision_delay_ms is None else f"{cost.decision_delay_ms:.0f}",
                ]
            )
    header = "Chip", "Method", "Flash", "RAM", "Ring", "Quiet", "Speech", "User", "Poll", "Delay"
    return {"lock": format_table(header, rows)}


def check_cycle_model(_: Path) -> Blocks:
    rows = []
    for method in ("phrase", "phrase-lite", "speech-lite"):
        comparison = compare_cycles(method)
        difference = comparison.relative_difference
        if abs(difference) > MAX_DIFFERENCE:
            raise AssertionError(
                f"{method}: {comparison} differs by more than {MAX_DIFFERENCE:.0%}"
            )
        rows.append([f"`{method}`", *(f"{count:,}" for count in comparison), f"{difference:+.3%}"])
    header = "Self-test", "Instructions", "Table", "rp2040js", "Difference"
    return {"cycles": format_table(header, rows)}
