"""Where the work runs. An engine's code is imported only when it is opened."""

from dataclasses import dataclass

from pysv.device.targets import TARGETS
from pysv.formats.profile import Profile
from pysv.session import Session, Setup
from pysv.status import PysvError
lazy from pysv.device.engine import SimSession, open_serial
lazy from pysv.device.toolchain import parse_build_options
lazy from pysv.native.engine import NativeSession
lazy from pysv.reference.engine import ReferenceSession

ENGINES = ("c", "float", "sim", "serial")


@dataclass(frozen=True)
class Engine:
    """With no name: `c`, or `float` for what has no fixed-point form."""

    name: str | None = None
    target: str | None = None  # For sim.
    port: str | None = None  # For serial: a pyserial URL.
    compiler: str | None = None  # For sim: zig, gcc, or a compiler's command.
    cflags: str | None = None  # For sim, in shell syntax.

    def __post_init__(self) -> None:
        if self.name not in (None, *ENGINES):
            raise PysvError(f"no engine '{self.name}': choose from {', '.join(ENGINES)}")
        if self.target not in (None, *TARGETS):
            raise PysvError(f"no target '{self.target}': choose from {', '.join(TARGETS)}")
        for option in ("target", "compiler", "cflags"):
            if getattr(self, option) and self.name != "sim":
                raise PysvError(f"the option '{option}' needs the engine sim")
        if bool(self.port) != (self.name == "serial"):
            raise PysvError("the engine serial needs a port, and no other engine takes one")

    @classmethod
    def resolve(cls, engine: Engine | str | None, profile: Profile | None = None) -> Engine:
        """An engine or its name. With neither, a float profile gets the float engine."""
        engine = engine if isinstance(engine, Engine) else cls(engine)
        return cls("float") if profile and profile.is_float and not engine.name else engine

    def open_session(self, setup: Setup) -> Session:
        if self.name == "float" or not (self.name or setup.method.has_fixed_point):
            return ReferenceSession(setup)
        if not setup.method.has_fixed_point:
            raise PysvError(f"{setup.method.name} has no fixed-point form: use the engine float")
        if self.name == "sim":
            return SimSession(setup, *parse_build_options(self.target, self.compiler, self.cflags))
        if self.port:
            return open_serial(setup, self.port)
        return NativeSession(setup)
