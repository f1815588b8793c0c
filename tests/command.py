"""Runs the `pysv` command."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from pysv.cli import main

COMMAND = [sys.executable, "-m", "pysv"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    def assert_refused(self, *words):
        """Exit status 2, and a line or two that hold all these words."""
        assert self.exit_code == 2, self
        assert 1 <= len(self.stderr.splitlines()) <= 2, self.stderr
        assert "PYSV_TRACEBACK" not in self.stderr, self.stderr
        for word in words:
            assert str(word) in self.stderr


def run_pysv(*arguments):
    """In this process, which is much faster."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return CommandResult(status, out.getvalue(), err.getvalue())


def spawn_pysv(*arguments, stdin=b"", python_options=(), env=None):
    """In a process of its own. `python_options` go to the interpreter."""
    process = subprocess.run(
        [COMMAND[0], *python_options, *COMMAND[1:], *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=ENVIRONMENT | (env or {}),
        timeout=120,
        check=False,
    )
    return CommandResult(process.returncode, process.stdout.decode(), process.stderr.decode())
