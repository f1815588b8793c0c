"""The `pysv` command. Each subcommand is the function of its name in the module of its name."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from pysv.status import PysvError
lazy from pysv.cli.output import print_error, print_json

COMMANDS = (
    "demo",
    "enroll",
    "prompt",
    "verify",
    "identify",
    "listen",
    "check",
    "inspect",
    "edit",
    "migrate",
    "evaluate",
    "calibrate",
    "train",
    "firmware",
    "record",
    "export",
    "selftest",
    "benchmark",
    "cost",
)

EXIT_REJECTED = 1
EXIT_NO_DECISION = 2


class _LazyGroup(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = "enroll" if cmd_name == "enrol" else cmd_name
        if name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"pysv.cli.{name}"), name)


@click.group(
    cls=_LazyGroup,
    context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pysv-mcu")
def pysv() -> None:
    """Speaker verification for chips that cost a dollar.

    Exit status: 0 is done or accepted, 1 is rejected, 2 is no decision.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status. Every failure gives 2, so none is mistaken for a rejection."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names may hold any bytes.
    try:
        with pysv.make_context("pysv", arguments.copy()) as context:
            return pysv.invoke(context) or 0
    except click.exceptions.Exit as exit_request:
        return exit_request.exit_code
    except click.exceptions.NoArgsIsHelpError as usage_error:
        usage_error.show()
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("PYSV_TRACEBACK"):
            raise
        with suppress(OSError):  # The output itself may be what failed.
            _report_error(error, as_json="--json" in arguments)
    return EXIT_NO_DECISION


def _report_error(error: BaseException, as_json: bool) -> None:
    match error:
        case click.UsageError(ctx=click.Context(command_path=command)):
            cause = f"{error.format_message()} See {command} --help."
        case click.ClickException():
            cause = error.format_message()
        case PysvError():
            cause = str(error)
        case OSError(filename=str(name)):
            cause = f"{name}: {error.strerror}"
        case OSError(strerror=str(text)):
            cause = text
        case KeyboardInterrupt() | click.Abort():
            cause = "interrupted"
        case _:
            cause = f"{type(error).__name__}: {error} (set PYSV_TRACEBACK=1 to see where)"
    print_error(cause)
    if as_json:
        print_json({"decision": "refused", "score": None, "threshold": None, "reason": cause})
