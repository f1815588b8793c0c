"""Runs the blocks after `<!-- test -->` in the docs, in a directory of the demo clips."""

import re
import shlex
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from tests.command import COMMAND, ENVIRONMENT, run_pysv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MARKED = re.compile(r"<!-- test -->\s*```(sh|python)\n(.*?)```", re.DOTALL)
SHELL = (
    f'pysv() {{ {shlex.join(COMMAND)} "$@"; }}; python() {{ {shlex.quote(sys.executable)} "$@"; }}'
)


def run_checked(command, directory):
    done = subprocess.run(command, cwd=directory, env=ENVIRONMENT, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
    return done.stdout.decode()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "<!-- test" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    """Python blocks in a row share their variables."""
    blocks = MARKED.findall(page.read_text())
    assert len(blocks) == page.read_text().count("<!-- test")
    run_pysv("demo", "--save", tmp_path)
    for language, group in groupby(blocks, key=lambda block: block[0]):
        code = "".join(text for _, text in group)
        shell = ["bash", "-e", "-c", f"{SHELL}\n{code}"]
        run_checked(shell if language == "sh" else [sys.executable, "-c", code], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_target_exists(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_door_example_opens_once(tmp_path):
    assert run_checked([sys.executable, ROOT / "examples/door.py"], tmp_path).count("open") == 1
