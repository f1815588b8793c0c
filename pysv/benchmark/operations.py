"""Count the arithmetic of the float reference as it runs, through an ndarray subclass."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

OPERATIONS = (
    "multiplies",
    "adds",
    "compares",
    "divides",
    "exponentials",
    "logarithms",
    "square_roots",
)

# Any other function of floats raises KeyError, so nothing goes uncounted.
_OPERATION_BY_UFUNC = {
    **dict.fromkeys(("multiply", "square"), "multiplies"),
    **dict.fromkeys(("add", "subtract"), "adds"),
    **dict.fromkeys(("maximum", "greater", "less", "less_equal", "absolute"), "compares"),
    "logical_or": "compares",
    "divide": "divides",
    "exp": "exponentials",
    "log": "logarithms",
    "sqrt": "square_roots",
}
_COPYING_FUNCTIONS = (np.concatenate, np.stack, np.tile, np.where)  # These do no arithmetic.


def count_operations(function: Callable[[Any], object], rows: np.ndarray) -> Counter[str]:
    """The operations on float arrays in `function(rows)`. Labels and scalars are not counted."""
    counts: Counter[str] = Counter()

    def unwrap_arrays(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return type(value)(map(unwrap_arrays, value))
        return value.view(np.ndarray) if isinstance(value, CountingArray) else value

    def wrap_array(value: Any) -> Any:
        is_floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
        return value.view(CountingArray) if is_floats else value

    class CountingArray(np.ndarray):
        def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
            keywords = {name: unwrap_arrays(value) for name, value in keywords.items()}
            result = getattr(ufunc, method)(*unwrap_arrays(inputs), **keywords)
            if ufunc is np.matmul:
                terms = inputs[0].shape[-1]
                counts.update(multiplies=result.size * terms, adds=result.size * (terms - 1))
            else:
                operation_count = (
                    inputs[0].size - result.size if method == "reduce" else result.size
                )
                counts[_OPERATION_BY_UFUNC[ufunc.__name__]] += operation_count
            return wrap_array(result)

        def __array_function__(
            self, numpy_function: Any, types: Any, inputs: Any, keywords: Any
        ) -> Any:
            if numpy_function is np.bincount:
                counts["adds"] += len(inputs[0])
            elif numpy_function not in _COPYING_FUNCTIONS:
                raise KeyError(numpy_function)
            return wrap_array(numpy_function(*unwrap_arrays(inputs), **keywords))

        def _find_extremum(self, name: str, axis: int | None) -> Any:
            result = getattr(unwrap_arrays(self), name)(axis)
            counts["compares"] += self.size - result.size
            return result

        def argmin(self, axis: Any = None) -> Any:  # type: ignore[override]
            return self._find_extremum("argmin", axis)

        def argmax(self, axis: Any = None) -> Any:  # type: ignore[override]
            return self._find_extremum("argmax", axis)

    function(wrap_array(rows))
    return counts
