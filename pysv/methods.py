"""The one table of methods."""

from dataclasses import dataclass, replace
from typing import Any

from pysv.params import MAX_PHRASE_TAKES, MAX_TAKES
from pysv.status import PysvError
from pysv.tables.challenge import UTTERANCE_COUNT as CHALLENGE_UTTERANCE_COUNT
from pysv.tables.paper_features import MIN_CALIBRATED_FRAMES

FEATURES = ("mfcc", "lpcc", "lpc")  # In the order of pysv_features_t.
RULES = ("calibrated", "th1", "th2")  # In the order of pysv_rule_t.


@dataclass(frozen=True)
class Options:
    """The published methods' choices: the twin of pysv_options_t."""

    features: str = "mfcc"
    rule: str = "calibrated"
    size: int = 0
    probe_size: int = 0
    max_frames: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Method:
    name: str
    id: int  # In profiles, so it never changes.
    description: str
    weights_name: str  # pysv/data/weights/<this>.psw, with {features} filled in.
    reference_class: str  # "module:Class" under pysv.reference.methods.
    is_phrase: bool  # An utterance holds at most 4 s of speech.
    defaults: Options = Options()
    option_names: tuple[str, ...] = ()  # The options that a user may set.
    has_fixed_point: bool = True

    @property
    def is_challenge(self) -> bool:
        """An enrollment take is one word, and a verification needs a prompt."""
        return self.name == "challenge"

    @property
    def max_take_count(self) -> int:
        if self.is_challenge:
            return CHALLENGE_UTTERANCE_COUNT
        return MAX_PHRASE_TAKES if self.is_phrase else MAX_TAKES

    @property
    def c_symbol(self) -> str:
        """The name of its pysv_method_t."""
        return "pysv_" + self.name.replace("-", "_")

    def make_options(self, **chosen: Any) -> Options:
        """The defaults, with every choice that is not None."""
        chosen = {name: value for name, value in chosen.items() if value is not None}
        for name, value in chosen.items():
            if name not in self.option_names:
                raise PysvError(f"the method {self.name} has no option '{name}'")
            if isinstance(value, float) or value not in _ALLOWED[name]:
                allowed = _ALLOWED[name]
                expected = (
                    f"from {allowed[0]} to {allowed[-1]}"
                    if isinstance(allowed, range)
                    else f"one of {', '.join(allowed)}"
                )
                raise PysvError(f"the option '{name}' cannot be {value!r}; it must be {expected}")
        options = replace(self.defaults, **chosen)
        if self.needs_calibration(options):
            raise PysvError(
                f"max_frames is {options.max_frames}; the calibrated thresholds of {self.name} "
                f"hold only from {MIN_CALIBRATED_FRAMES[self.name]} to {2**16 - 1}"
            )
        return options

    def needs_calibration(self, options: Options) -> bool:
        """Whether the thresholds in the weights do not hold for `options`."""
        min_frames = MIN_CALIBRATED_FRAMES.get(self.name, 0)
        return options.rule == "calibrated" and options.max_frames < min_frames


_ALLOWED: dict[str, Any] = {
    "features": FEATURES,
    "rule": RULES,
    "size": range(1, 257),
    "probe_size": range(1, 257),
    "max_frames": range(1, 2**16),
    "seed": range(2**32),
}

_CODEBOOK = ("features", "size", "max_frames")


def _make_gmm_method(trainer: str, method_id: int, trainer_description: str) -> Method:
    return Method(
        f"gmm-{trainer}",
        method_id,
        f"Memon and Lech: a Gaussian mixture trained by {trainer_description}",
        "gmm-{features}",
        f"gmm:Gmm{trainer.title()}",
        is_phrase=False,
        defaults=Options(size=32, max_frames=1350),
        option_names=(*_CODEBOOK, "seed"),
        has_fixed_point=trainer != "em",
    )


_TABLE = (
    Method("phrase", 1, "The right voice and the right words", "phrase", "phrase:Phrase", True),
    Method("speech", 2, "The right voice, any words", "speech", "speech:Speech", False),
    Method(
        "phrase-lite",
        3,
        "The right voice and the right words, on the smallest chips",
        "phrase-lite",
        "phrase_lite:PhraseLite",
        is_phrase=True,
    ),
    Method(
        "speech-lite",
        4,
        "The right voice, any words, on the smallest chips",
        "speech-lite",
        "speech_lite:SpeechLite",
        is_phrase=False,
    ),
    Method(
        "vq",
        5,
        "Pop and Lupu: a codebook",
        "vq-dtw-{features}",
        "vq:Vq",
        is_phrase=False,
        defaults=Options(size=32, max_frames=1024),
        option_names=(*_CODEBOOK, "rule"),
    ),
    Method(
        "dtw",
        6,
        "Pop and Lupu: dynamic time warping",
        "vq-dtw-{features}",
        "dtw:Dtw",
        is_phrase=True,
        option_names=("features", "rule"),
    ),
    Method(
        "vq-dtw",
        7,
        "Pop and Lupu: time warping between two codebooks",
        "vq-dtw-{features}",
        "vq:VqDtw",
        is_phrase=False,
        defaults=Options(size=32, probe_size=16, max_frames=1024),
        option_names=(*_CODEBOOK, "probe_size", "rule"),
    ),
    _make_gmm_method("em", 8, "EM, the float baseline"),
    _make_gmm_method("kmeans", 9, "K-means"),
    _make_gmm_method("lbg", 10, "LBG"),
    _make_gmm_method("vqit", 11, "VQIT"),
)

_CHALLENGE = Method(
    "challenge",
    12,
    "The right voice, saying words that a prompt has just chosen",
    "challenge",
    "challenge:Challenge",
    is_phrase=True,
)

METHODS = {method.name: method for method in _TABLE}  # Those that decide on a recording alone.
ALL_METHODS = METHODS | {_CHALLENGE.name: _CHALLENGE}
DEFAULT_METHOD = "phrase"
