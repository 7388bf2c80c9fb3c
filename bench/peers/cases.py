"""What is timed. A function is written once, on a namespace `m` that each peer provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Case:
    name: str
    operands: str  # a letter each: x of the whole shape, w one for each column, m a mask
    shape: tuple[int, int]
    backward: bool = False  # the result and every gradient
    dtype: str = "float32"

    def inputs(self) -> list[NDArray[Any]]:
        """The operands and then a cotangent, in f32."""
        random = np.random.default_rng(0)
        samples = random.standard_normal(65521, dtype=np.float32)
        arrays = []
        for letter in self.operands + "x":
            drawn = np.resize(random.permutation(samples), self.shape[-1] if letter == "w" else self.shape)
            arrays.append(drawn > -1.28 if letter == "m" else drawn)
        return arrays

    def function(self, m: Any) -> Callable[..., Any]:
        if self.name in FUSIONS:
            return lambda *operands: FUSIONS[self.name][1](m, *operands)
        named: Callable[..., Any] = getattr(m, self.name)
        return named

    def with_gradients(self, m: Any, vjp: Callable[..., Any]) -> Callable[..., Any]:
        """(operands..., cotangent) -> (result, gradients). Masks come last among the operands."""
        function, floats = self.function(m), len(self.operands.rstrip("m"))

        def both(*given: Any) -> Any:
            result, pullback = vjp(lambda *own: function(*own, *given[floats:-1]), *given[:floats])
            return result, pullback(given[-1])

        return both


def _lstm_cell(m: Any, i: Any, f: Any, g: Any, o: Any, c: Any) -> Any:
    return m.sigmoid(o) * m.tanh(m.sigmoid(f) * c + m.sigmoid(i) * m.tanh(g))


FUSIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "bias + gelu + residual": ("xwx", lambda m, x, b, r: m.gelu(x + b) + r),
    "residual + rms_norm + swiglu": ("xxwx", lambda m, x, r, w, v: m.silu(m.rms_norm(x + r, w)) * v),
    "soft cap + bias + softmax": ("xw", lambda m, x, b: m.softmax(30 * m.tanh(x * (1 / 30)) + b)),
    "bias + dropout + residual + layer_norm": (
        "xwxwwm",
        lambda m, x, b, r, w, c, keep: m.layer_norm(m.where(keep, (x + b) * (1 / 0.9), 0.0) + r, w, c),
    ),
    "LSTM cell": ("xxxxx", _lstm_cell),
}
