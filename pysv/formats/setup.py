"""A method with its options and weights: what a profile or a calibration was made for."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pysv.formats.calibration import Calibration, describe_backend
from pysv.formats.identity import Identity
from pysv.formats.weights import Weights, load_built_in, load_earlier_releases
from pysv.methods import ALL_METHODS, Method, Options
from pysv.status import PysvError


@dataclass(frozen=True)
class Setup:
    """The twin of pysv_setup_t."""

    method: Method
    weights: Weights
    options: Options
    # What `select_backend` may replace with other built-in weights, because no user chose it.
    replaceable: Literal["nothing", "backend", "weights"] = field(default="nothing", compare=False)

    @classmethod
    def of(cls, name: str, custom: Weights | None = None, **chosen: Any) -> Setup:
        """A method by name, by default with its built-in weights and options."""
        if name not in ALL_METHODS:
            raise PysvError(f"no method '{name}': choose from {', '.join(ALL_METHODS)}")
        method = ALL_METHODS[name]
        options = method.make_options(**chosen)
        if custom:
            return cls(method, custom, options)
        return replace(next(find_built_in_setups(method, options)), replaceable="weights")

    @property
    def identity(self) -> Identity:
        return self.weights.get_identity(self.method)

    @property
    def has_spotter(self) -> bool:
        """Whether the phrase is searched for within a recording, as pysv_has_spotter says."""
        return self.method.name == "phrase" and "SPOT" in self.weights.records

    def describe(self) -> str:
        """Everything that sets the scale of its scores, the method's name first."""
        return describe_backend(self.method, self.identity.backend, self.options)

    def check_calibration(self, calibration: Calibration, name: str = "the calibration") -> None:
        """Refuses a calibration of another back end, whose scores have another scale."""
        if calibration.setup_description not in (None, self.describe()):
            method = str(calibration.setup_description).partition(" ")[0]
            other = "other weights or options" if method == self.method.name else method
            raise PysvError(f"{name} was made for {other}")

    def select_backend(
        self, calibration: Calibration | None, name: str = "the calibration"
    ) -> Setup:
        """This setup or, where that is allowed, the built-in one that the calibration names."""
        if not calibration or calibration.setup_description in (None, self.describe()):
            return self
        if self.replaceable != "nothing":
            for other in find_built_in_setups(self.method, self.options):
                has_same_extractor = other.identity.extractor == self.identity.extractor
                is_allowed = has_same_extractor or self.replaceable == "weights"
                if is_allowed and other.describe() == calibration.setup_description:
                    return replace(other, replaceable=self.replaceable)
        self.check_calibration(calibration, name)
        return self


def find_built_in_setups(method: Method, options: Options) -> Iterator[Setup]:
    """With the current weights, and then with those of each earlier release."""
    yield Setup(
        method, load_built_in(method.weights_name.format(features=options.features)), options
    )
    for weights in load_earlier_releases():
        if method in weights.methods:
            yield Setup(method, weights, options)
