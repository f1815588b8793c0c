"""The weights file that a recipe's setting names."""

from pysv.formats.weights import Weights, load_built_in

WEIGHTS_SUFFIX = ".psw"


def is_weights_path(source: str) -> bool:
    return source.lower().endswith(WEIGHTS_SUFFIX)


def load_source(source: str) -> Weights:
    """`source` is a path that ends in WEIGHTS_SUFFIX, or else the name of a built-in file."""
    return Weights.load(source) if is_weights_path(source) else load_built_in(source)
