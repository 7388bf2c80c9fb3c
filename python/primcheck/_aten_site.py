"""What every translation of an ATen op works with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _core
from ._core import Symbol
from ._declared import primitive
from ._exchange import dtype_name, is_float


def convert(x: Symbol, dtype: str) -> Symbol:
    return x if dtype_name(x.dtype) == dtype else primitive("convert")(x, dtype)


def reshape(x: Symbol, shape: Sequence[int]) -> Symbol:
    return x if x.shape == tuple(shape) else primitive("reshape")(x, tuple(shape))


def broadcast(x: Symbol, shape: Sequence[int]) -> Symbol:
    return x if x.shape == tuple(shape) else primitive("broadcast")(x, tuple(shape))


def as_float(x: Any) -> Any:
    """Kernels compute on floats alone, and f64 holds any index exactly."""
    return convert(x, "float64") if isinstance(x, Symbol) and not is_float(x.dtype) else x


@dataclass(frozen=True)
class Site:
    """Where an op stands: its trace, and the type of its first result."""

    trace: _core.Trace
    dtype: str
    shape: tuple[int, ...]
    several: bool  # whether a later result is read too

    def full(self, number: float) -> Symbol:
        return self.trace.full(float(number), self.dtype, self.shape)

    def value(self, x: Symbol | float) -> Symbol:
        """In the result's dtype, as PyTorch promotes operands."""
        return convert(x, self.dtype) if isinstance(x, Symbol) else self.trace.full(float(x), self.dtype, ())

    def operand(self, x: Any) -> Any:
        """As arithmetic takes it. A number stays a number."""
        return as_float(self.value(x) if isinstance(x, Symbol) and is_float(self.dtype) else x)

    def shaped(self, x: Symbol) -> Symbol:
        return reshape(x, self.shape)
