"""Measure pysv and its peers, and print the tables: python -m bench.cost CORPUS

It needs the `bench` extra, Node.js, QEMU, and arm-none-eabi-gcc with newlib and its C++ headers.
"""

from pathlib import Path

import click

from bench.cost import interfaces, tables
from bench.report import RESULTS_DIRECTORY, publish_blocks
lazy from bench.cost import desktop

PARTS = {
    "lock": tables.measure_locks,
    "methods": tables.format_methods,
    "conversion": tables.measure_resamplers,
    "compilers": tables.measure_compilers,
    "kernels": tables.measure_kernels,
    "cycles": tables.check_cycle_model,
    "desktop": lambda corpus: desktop.measure_desktop(corpus),
    "latency": interfaces.measure_latency,
    "interfaces": interfaces.measure_interfaces,
    "hour": interfaces.measure_long_input,
}


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
@click.option("--write", is_flag=True, help="Update the tables that the docs have markers for.")
def main(corpus: Path, only: tuple[str, ...], write: bool) -> None:
    for part in only or PARTS:
        is_on_page = f"<!-- begin {part} -->" in (RESULTS_DIRECTORY / "cost.md").read_text()
        publish_blocks(PARTS[part](corpus), "cost.md", write and is_on_page)


if __name__ == "__main__":
    main()
