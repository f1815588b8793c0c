"""python -m bench.papers CORPUS"""

from pathlib import Path

import click

from bench.papers import memon_lech, pop_lupu
from bench.report import RESULTS_DIRECTORY, replace_blocks

PAPERS = {"memon-lech": memon_lech.run_experiment, "pop-lupu": pop_lupu.run_experiment}
PAGE = RESULTS_DIRECTORY / "papers.md"


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(PAPERS)), help="Run one paper's experiment.")
@click.option("--out", type=Path, default=PAGE, help="The page to write. Plots go beside it.")
def main(corpus: Path, only: str | None, out: Path) -> None:
    """Repeat both papers' experiments on the test sets in CORPUS, and rewrite their tables."""
    image_directory = out.parent / "images"
    image_directory.mkdir(parents=True, exist_ok=True)
    text = PAGE.read_text()
    for paper in [only] if only else PAPERS:
        text = replace_blocks(text, PAPERS[paper](corpus, image_directory))
        out.write_text(text)
        click.echo(f"{paper}: wrote {out}")


if __name__ == "__main__":
    main()
