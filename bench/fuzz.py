"""Runs the libFuzzer targets of tests/fuzz/ under ASan and UBSan. Needs clang.

    python -m bench.fuzz profile store --seconds 600
    python -m bench.fuzz all --runs 300       # seeded, for CI

A target that needs more than the core names its files in a first line, `/* link: a.c b.c */`.
The inputs found so far, and any that crashes, are kept under --directory.
"""

import re
import subprocess
import sys
from pathlib import Path

import click

from pysv.enrollment import enroll
from tests import clips
from tests.sanitized import SANITIZERS, CoreBuild, list_fixed_point_setups

ROOT = Path(__file__).parents[1]
TARGETS = {path.stem: path for path in sorted((ROOT / "tests" / "fuzz").glob("*.c"))}


def make_seed_inputs(target: str) -> list[bytes]:
    """Inputs that pass the first checks, so that fuzzing reaches the code behind them."""
    methods = range(len(list_fixed_point_setups()))
    if target == "profile":
        takes = [clips.get_path("owner-1"), clips.get_path("owner-2")]
        return [enroll(takes, setup.method.name).data for setup in list_fixed_point_setups()]
    if target == "weights":
        return [bytes([method, 0, 20, 1]) for method in methods]
    if target == "samples":
        speech = b"".join(bytes([4, seed, 7, 0]) for seed in range(5))
        square = bytes([5, 3, 127, 255, 127, 0, 128, 100])
        return [bytes([method, 0, 0, 0]) + speech + bytes([2]) + square for method in methods]
    if target == "link":
        guided = [3, 0, 0, 32, 1, 32, 2, 32, 3, 5, 0, 0, 33, 32, 4]
        driven = [6, 13, *bytes(8), 18, 0, 0, 32, 1, 19, 21, *bytes(11), 17, 128, 129, *bytes(13)]
        return [bytes(guided), bytes([*driven, 11, 192, 99])]
    return []


@click.command()
@click.argument("targets", nargs=-1, required=True, type=click.Choice([*TARGETS, "all"]))
@click.option("--seconds", default=0, help="For each target.")
@click.option("--runs", default=-1, help="For each target.")
@click.option("--directory", type=click.Path(path_type=Path), default=ROOT / "build" / "fuzz")
def main(targets: tuple[str, ...], seconds: int, runs: int, directory: Path) -> None:
    if not seconds and runs < 0:
        raise click.UsageError("give --seconds or --runs")
    directory.mkdir(parents=True, exist_ok=True)
    # Tracing every comparison of the inner loops would cost far more runs than it is worth.
    coverage = ["-fsanitize=fuzzer-no-link", "-fno-sanitize-coverage=trace-cmp"]
    core = CoreBuild(directory, ["clang"], ["-O1", *SANITIZERS, *coverage])
    for target in TARGETS if "all" in targets else targets:
        linked = re.match(r"/\* link: (.*) \*/", TARGETS[target].read_text())
        extra_sources = [ROOT / name for name in linked[1].split()] if linked else []
        program = core.build_program(TARGETS[target], *extra_sources, link=["-fsanitize=fuzzer"])
        inputs = directory / f"{target}-inputs"
        inputs.mkdir(exist_ok=True)
        for index, seed in enumerate(make_seed_inputs(target)):
            (inputs / f"seed-{index}").write_bytes(seed)
        flags = {
            "seed": 1,
            "runs": runs,
            "max_total_time": seconds,
            "timeout": 60,
            "print_final_stats": 1,
            "artifact_prefix": f"{directory}/{target}-",
        }
        command = [program, inputs, *(f"-{name}={value}" for name, value in flags.items())]
        process = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
        if process.returncode:
            sys.exit(process.stderr[-6000:])
        executions = re.findall(r"number_of_executed_units: (\d+)", process.stderr)[-1]
        edges = re.findall(r"cov: (\d+)", process.stderr)[-1]
        print(f"{target}: {executions} executions, {edges} edges, no finding", flush=True)


if __name__ == "__main__":
    main()
