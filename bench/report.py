"""Writes measured tables and plots into the Markdown pages."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
RESULTS_DIRECTORY = ROOT / "docs" / "results"


def format_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, line)) + " |" for line in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def replace_blocks(text: str, blocks: Mapping[str, str]) -> str:
    """Each block replaces the text between `<!-- begin NAME -->` and `<!-- end NAME -->`."""
    for name, block in blocks.items():
        start, end = _find_block(text, name)
        text = f"{text[:start]}\n{block.strip()}\n{text[end:]}"
    return text


def write_blocks(page: Path, blocks: Mapping[str, str]) -> None:
    page.write_text(replace_blocks(page.read_text(), blocks))


def read_cell(page: Path, row_label: str, column_label: str) -> str:
    """The cell of the first table in `page` that has this row and this column.

    Labels are compared without backticks.
    """
    header: list[str] = []
    for line in page.read_text().splitlines():
        cells = [cell.strip() for cell in line.replace("`", "").split("|")[1:-1]]
        header = (header or cells) if line.startswith("|") else []
        if column_label in header and cells[0] == row_label:
            return cells[header.index(column_label)]
    raise ValueError(f"{page} has no table with the row {row_label!r} and column {column_label!r}")


def publish_blocks(blocks: Mapping[str, str], page_name: str, write: bool) -> None:
    """Prints the blocks. With `write`, each goes into this results page, or into the README if its
    name starts with "readme-"."""
    for name, block in blocks.items():
        print(block, end="\n\n")
        if write:
            is_headline = name.startswith("readme-")
            page = ROOT / "README.md" if is_headline else RESULTS_DIRECTORY / page_name
            write_blocks(page, {name.removeprefix("readme-"): block})


def save_plot(figure: Figure, path: Path) -> None:
    """The output is reproducible: it has fixed element ids and no date."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "pysv"}):
        figure.savefig(path, metadata={"Date": None})


def _find_block(text: str, name: str) -> tuple[int, int]:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    if begin not in text or end not in text:
        raise ValueError(f"the page lacks the marker {begin} or {end}")
    return text.index(begin) + len(begin), text.index(end)
