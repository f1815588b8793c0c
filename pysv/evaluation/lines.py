"""The lines of a list file, with their positions for error messages."""

import os
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from pysv.status import PysvError

MAX_LINES = 5_000_000
MAX_BYTES = 512 << 20
MAX_LINE_LENGTH = 1 << 16


class Line(NamedTuple):
    path: Path
    number: int
    text: str

    def make_error(self, cause: str) -> PysvError:
        return PysvError(f"{self.path}, line {self.number}: {cause}")

    def split_fields(self, layout: str) -> list[str]:
        """`layout` names the expected fields, separated by spaces."""
        fields = self.text.split()
        if len(fields) != layout.count(" ") + 1:
            raise self.make_error(f"expected '{layout}', not {self.text[:80]!r}")
        return fields

    def require_known(self, kind: str, name: str, names: Container[str]) -> str:
        if name not in names:
            raise self.make_error(f"unknown {kind} {name!r}")
        return name

    def require_unique(self, kind: str, name: str, names: Container[str]) -> str:
        if name in names:
            raise self.make_error(f"the {kind} {name!r} is repeated")
        return name


def read_lines(path: Path) -> Iterator[Line]:
    """Without blank lines, and without white space at either end."""
    try:
        _check_size(path)
        with open(path, encoding="utf-8-sig") as file:
            for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
                line = Line(path, number, text.strip())
                if len(text.rstrip("\n")) == MAX_LINE_LENGTH:
                    raise line.make_error(
                        f"a line may hold at most {MAX_LINE_LENGTH - 1:,} characters"
                    )
                if "\0" in text:
                    raise UnicodeError
                if line.text:
                    yield line
    except UnicodeError:
        raise PysvError(f"{path}: not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise PysvError(f"{path}: {error.strerror}") from None


def find_file(directory: Path, text: str) -> Path | None:
    """The file that a list names, even if the list was written on Windows."""
    paths = directory / text, directory / text.replace("\\", "/")
    return next(filter(os.path.isfile, paths), None)


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise PysvError(f"{path}: a list may be at most {MAX_BYTES >> 20} MiB")
    if not path.is_file():
        raise PysvError(f"{path}: a list must be a regular file")
    line_feed_count = carriage_return_count = 0
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            line_feed_count, carriage_return_count = (
                line_feed_count + chunk.count(b"\n"),
                carriage_return_count + chunk.count(b"\r"),
            )
    if max(line_feed_count, carriage_return_count) > MAX_LINES:
        raise PysvError(f"{path}: a list may hold at most {MAX_LINES:,} lines")
