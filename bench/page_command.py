"""The command line of a benchmark that measures the tables of one page."""

from collections.abc import Callable, Mapping
from pathlib import Path

import click

from bench.report import write_blocks
from bench.trials import MAIN_METHODS, Benchmark
from pysv.formats.weights import Weights

type TableBuilder = Callable[[Benchmark], str]


def make_page_command(tables: Mapping[str, tuple[Path, TableBuilder]]) -> click.Command:
    """`tables` gives the page and the builder of each table, by the name of its marker."""

    @click.command()
    @click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
    @click.argument("names", metavar="[TABLE]...", nargs=-1, type=click.Choice(list(tables)))
    @click.option(
        "--weights",
        "weights_paths",
        type=(click.Choice(MAIN_METHODS), click.Path(exists=True)),
        metavar="METHOD FILE",
        multiple=True,
        help="Measure these weights instead of the built-in ones.",
    )
    @click.option("--stride", type=click.IntRange(1), default=1, help="Use every n-th model.")
    def measure_tables(
        corpus: Path,
        names: tuple[str, ...],
        weights_paths: tuple[tuple[str, str], ...],
        stride: int,
    ) -> None:
        """Measure each TABLE (default: all) on the test sets in CORPUS, and print it.

        Without --weights and --stride, the table is also written into its page.
        """
        weights = {method: Weights.load(path) for method, path in weights_paths}
        benchmark = Benchmark(corpus, weights, stride)
        for name in names or tables:
            page, build_table = tables[name]
            table = build_table(benchmark)
            click.echo(f"{name}\n{table}\n")
            if not weights and stride == 1:
                write_blocks(page, {name: table})

    return measure_tables
