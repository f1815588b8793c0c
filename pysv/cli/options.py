"""Options that several commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click

from pysv.device.targets import DEFAULT_TARGET, TARGETS
from pysv.engines import ENGINES, Engine
from pysv.files import check_writable, load_calibration
from pysv.formats.weights import Weights
from pysv.methods import ALL_METHODS, DEFAULT_METHOD, FEATURES, RULES
from pysv.session import Audio, Calibration, Setup
from pysv.status import PysvError
from pysv.transaction import FilePath
lazy from pysv.audio import SUFFIXES, decoder
lazy from pysv.device.toolchain import parse_build_options

Command = Callable[..., Any]

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
far = click.option("--far", type=float, help="The false accept rate.  [default: 0.01]")
weights = click.option(
    "--weights",
    metavar="FILE",
    callback=lambda context, option, path: None if path is None else Weights.load(path),
    help="Weights from pysv train, in place of the built-in ones.",
)
calibration = click.option(
    "--calibration", "calibration_path", metavar="FILE", help="Thresholds from pysv calibrate."
)
trials = click.option(
    "--trials", metavar="FILE", help="A Kaldi or VoxCeleb list.  [default: DIR/trials, or made]"
)
device = click.option("--device", help="The microphone: its number, or part of its name.")


def _parse_prompt(_context: object, _option: object, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(each) for each in text.replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of word indices, like 3,0,7,1") from None


prompt = click.option(
    "--prompt",
    metavar="I,J,K,L",
    callback=_parse_prompt,
    help="For challenge: the word indices that `pysv prompt` printed.",
)


def make_method_option[F: Command](
    name: str = "method", multiple: bool = False, default_text: str = DEFAULT_METHOD
) -> Callable[[F], F]:
    """None, or empty, if not given."""
    return click.option(
        "--method",
        name,
        type=click.Choice(list(ALL_METHODS)),
        metavar="NAME",
        multiple=multiple,
        help=f"{', '.join(ALL_METHODS)}.{' Repeat it for several.' * multiple}"
        f"  [default: {default_text}]",
    )


def _group_options(
    name: str, factory: Command, **options: dict[str, Any]
) -> Callable[[Command], Command]:
    """Passes several options to the command as one argument, which `factory` builds."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call_with_group(**arguments: Any) -> Any:
            values = {option: arguments.pop(option) for option in options}
            return command(**arguments, **{name: factory(**values)})

        for option, settings in reversed(options.items()):
            click.option(f"--{option.replace('_', '-')}", **settings)(call_with_group)
        return call_with_group

    return decorate


_COMPILER_OPTIONS = {
    "compiler": {
        "metavar": "CC",
        "help": "The cross compiler: zig, gcc, or the command of a GCC or clang.  [default: zig]",
    },
    "cflags": {"metavar": "FLAGS", "help": "Its flags, such as '-Os -flto'.  [default: -O2]"},
}

engine = _group_options(
    "engine",
    lambda engine, **settings: Engine(engine, **settings),
    engine={"type": click.Choice(ENGINES), "help": "[default: c]"},
    target={"type": click.Choice(list(TARGETS)), "help": f"For sim.  [default: {DEFAULT_TARGET}]"},
    port={"metavar": "URL", "help": "For serial: a device, or a pyserial URL."},
    **_COMPILER_OPTIONS,
)

# A target, a compiler and its flags, as one BuildOptions.
build_options = _group_options(
    "build_options",
    lambda **settings: parse_build_options(**settings),
    target={"type": click.Choice(list(TARGETS)), "help": f"[default: {DEFAULT_TARGET}]"},
    **_COMPILER_OPTIONS,
)
compiler_options = _group_options(
    "build_options", lambda **settings: parse_build_options(None, **settings), **_COMPILER_OPTIONS
)

# The published methods' options, as keywords for Setup.of. Those not given are left out.
method_options = _group_options(
    "choices",
    lambda threshold, **rest: {
        name: value for name, value in (rest | {"rule": threshold}).items() if value is not None
    },
    features={"type": click.Choice(FEATURES), "help": "For the published methods."},
    size={"type": int, "help": "Mixture components, or the enrollment's centroids (N_R)."},
    probe_size={"type": int, "help": "The probe's centroids (N_T), for vq-dtw."},
    max_frames={"type": int, "help": "More frames than this are thinned evenly."},
    seed={"type": int, "help": "For the mixtures' trainers."},
    threshold={"type": click.Choice(RULES), "help": "For vq, dtw and vq-dtw."},
)


def make_setups(
    methods: tuple[str, ...], weights: Weights | None, choices: dict[str, Any]
) -> dict[str, Setup]:
    """Each method gets the options that it has. An option that none has is refused."""
    known = {option for name in methods for option in ALL_METHODS[name].option_names}
    unknown = choices.keys() - known
    return {
        name: Setup.of(
            name,
            weights,
            **{
                k: v
                for k, v in choices.items()
                if k in ALL_METHODS[name].option_names or k in unknown
            },
        )
        for name in methods
    }


def check_output(path: str, magic: bytes = b"", inputs: Iterable[FilePath] = ()) -> None:
    """As check_writable. A forgotten name must not make a recording the output."""
    if os.path.splitext(path)[1].lower() in SUFFIXES:
        raise PysvError(f"{path}: this names a sound file, where the file to write should be named")
    check_writable(path, magic, inputs)


def read_calibration(path: str | None, setup: Setup) -> Calibration | None:
    return None if path is None else load_calibration(path, setup)


def read_audio(argument: str) -> Audio:
    """A path, or - for standard input."""
    if argument == "-":
        return decoder.open_stream(sys.stdin.buffer, "standard input")
    return decoder.open_file(argument)
