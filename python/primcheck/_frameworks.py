"""What differs between frameworks: making their arrays, and driving their autograd."""

import contextlib
import importlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from ._core import Buffer, Error
from ._exchange import dtype_name, is_array, is_float
from ._symbolic import as_list

Function = Callable[..., Any]
Arrays = list[Any]


class NotOffered(Exception):
    """The framework's autograd does not reach through the function."""


def results_of(function: Function, inputs: Sequence[Any]) -> Arrays:
    returned = function(*inputs)
    results = [np.asarray(each) if isinstance(each, np.generic) else each for each in as_list(returned)]
    if not results or not all(hasattr(each, "dtype") or is_array(each) for each in results):
        raise TypeError(f"the function must return arrays, but it returned {type(returned).__name__}")
    return results


def to_numpy(buffer: Buffer) -> Any:
    dtype = np.dtype(
        importlib.import_module("ml_dtypes").bfloat16 if buffer.dtype == "bfloat16" else buffer.dtype
    )
    strides = [stride * dtype.itemsize for stride in buffer.strides]
    return np.ndarray(buffer.shape, dtype, np.from_dlpack(buffer.storage()), strides=strides)


def _floats(arrays: Arrays) -> Arrays:
    return [array for array in arrays if is_float(dtype_name(array.dtype))]


class Framework(ABC):
    """Computes a pass of one function. Its inputs are followed by the cotangents of each order in turn."""

    module: ClassVar[str]
    strides = False
    repeats = False  # whether a prepared step will be taken more than once

    def __init__(self, function: Function, wanted: Sequence[bool], device: str) -> None:
        self.library = importlib.import_module(self.module)
        self.function = function
        self.count = len(wanted)
        self.places = [place for place, differentiable in enumerate(wanted) if differentiable]
        self.device = device

    @abstractmethod
    def wrap(self, buffer: Buffer) -> Any: ...

    @abstractmethod
    def prepare(self, order: int, arrays: Arrays) -> Callable[[], Arrays]:
        """Does all but the last step of the pass, which is what a benchmark times."""

    @abstractmethod
    def attempt(self, order: int, inputs: Arrays) -> None:
        """Raises if the function cannot be differentiated so often."""

    def to_host(self, array: Any) -> Any:
        return array

    def write_back(self, array: Any, buffer: Buffer) -> None:  # noqa: B027
        """Shows the checker what became of an input that was moved to a GPU."""

    def scope(self, buffers: Sequence[Buffer]) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def gpu_name(self) -> str:
        """Refuses if there is no GPU."""
        raise Error(f"{self.module} has no CUDA device here")


class NumPy(Framework):
    module = "numpy"
    strides = True

    def wrap(self, buffer: Buffer) -> Any:
        return to_numpy(buffer)

    def prepare(self, order: int, arrays: Arrays) -> Callable[[], Arrays]:
        return lambda: results_of(self.function, arrays)

    def attempt(self, order: int, inputs: Arrays) -> None:
        raise NotOffered


class Taped(Framework):
    """A framework that records a tape as the function runs."""

    strides = True
    _overwrites = False  # autograd refuses a write to a leaf, so such a function gets copies

    @abstractmethod
    def track(self, array: Any) -> None: ...

    @abstractmethod
    def is_tracked(self, array: Any) -> bool: ...

    @abstractmethod
    def grad(self, outputs: Arrays, inputs: Arrays, cotangents: Arrays, again: bool) -> Sequence[Any]: ...

    def _pull(self, outputs: Arrays, inputs: Arrays, cotangents: Arrays, again: bool) -> Arrays:
        pairs = [pair for pair in zip(outputs, cotangents, strict=True) if self.is_tracked(pair[0])]
        found: Sequence[Any] = [None] * len(inputs)
        if pairs:
            with self.library.enable_grad() if again else contextlib.nullcontext():
                found = self.grad([y for y, _ in pairs], inputs, [dy for _, dy in pairs], again)
        return [self.library.zeros_like(x) if dx is None else dx for x, dx in zip(inputs, found, strict=True)]

    def _record(self, inputs: Arrays) -> tuple[Arrays, Arrays]:
        tracked = [inputs[place] for place in self.places]
        for array in tracked:
            self.track(array)
        with self.library.enable_grad():
            given = [array.clone() for array in inputs] if self._overwrites else inputs
            return _floats(results_of(self.function, given)), tracked

    def prepare(self, order: int, arrays: Arrays) -> Callable[[], Arrays]:
        if order == 0:
            return lambda: results_of(self.function, arrays)
        outputs, tracked = self._record(arrays[: self.count])
        cotangents = arrays[self.count :]
        for _ in range(order - 1):
            used, cotangents = cotangents[: len(outputs)], cotangents[len(outputs) :]
            outputs = self._pull(outputs, tracked, used, again=True)
        return lambda: self._pull(outputs, tracked, cotangents, again=False)

    def attempt(self, order: int, inputs: Arrays) -> None:
        try:
            outputs, tracked = self._record(inputs)
        except Exception as error:
            if self._overwrites or "leaf" not in str(error).lower():
                raise NotOffered from error
            self._overwrites = True
            return self.attempt(order, inputs)
        for level in range(1, order + 1):
            if not any(map(self.is_tracked, outputs)):
                raise NotOffered
            outputs = self._pull(
                outputs, tracked, [self.library.ones_like(y) for y in outputs], level < order
            )

    def to_host(self, array: Any) -> Any:
        return array.cpu() if self.device == "cuda" else array


class Torch(Taped):
    module = "torch"

    def wrap(self, buffer: Buffer) -> Any:
        array = self.library.from_dlpack(buffer)
        if array.device.type == self.device:
            return array
        # The gaps go too, so that the strides survive.
        moved = self.library.from_dlpack(buffer.storage()).to(self.device)
        return moved.view(array.dtype).as_strided(buffer.shape, buffer.strides).detach()

    def to_host(self, array: Any) -> Any:
        if isinstance(array, self.library.Tensor):
            if array.device.type != self.device:
                raise ValueError(f"a result is on {array.device}, but the inputs are on {self.device}")
            # DLPack shows only dense memory, and would drop a pending negation.
            array = (array if array.layout == self.library.strided else array.to_dense()).resolve_neg()
        return super().to_host(array)

    def write_back(self, array: Any, buffer: Buffer) -> None:
        if self.device == "cuda":
            self.library.from_dlpack(buffer.storage()).untyped_storage().copy_(array.untyped_storage())

    def track(self, array: Any) -> None:
        array.requires_grad_()

    def is_tracked(self, array: Any) -> bool:
        return bool(getattr(array, "requires_grad", False))

    def attempt(self, order: int, inputs: Arrays) -> None:
        with warnings.catch_warnings():
            # For an op that was registered with no derivative, autograd only warns and gives none.
            warnings.filterwarnings("error", ".*an autograd kernel was not registered")
            super().attempt(order, inputs)

    def scope(self, buffers: Sequence[Buffer]) -> contextlib.AbstractContextManager[object]:
        inside = self.library.is_inference_mode_enabled()
        return self.library.inference_mode(False) if inside else super().scope(buffers)

    def grad(self, outputs: Arrays, inputs: Arrays, cotangents: Arrays, again: bool) -> Sequence[Any]:
        keep = again or self.repeats
        return list(self.library.autograd.grad(outputs, inputs, cotangents, keep, again, allow_unused=True))

    def gpu_name(self) -> str:
        cuda = self.library.cuda
        return str(cuda.get_device_name()) if cuda.is_available() else super().gpu_name()


class Paddle(Taped):
    module = "paddle"

    def wrap(self, buffer: Buffer) -> Any:
        array = self.library.from_dlpack(buffer)
        return array.cuda() if self.device == "cuda" else array

    def track(self, array: Any) -> None:
        array.stop_gradient = False

    def is_tracked(self, array: Any) -> bool:
        return not getattr(array, "stop_gradient", True)

    def grad(self, outputs: Arrays, inputs: Arrays, cotangents: Arrays, again: bool) -> Sequence[Any]:
        return list(
            self.library.grad(outputs, inputs, cotangents, again or self.repeats, again, allow_unused=True)
        )

    def gpu_name(self) -> str:
        cuda = self.library.device.cuda
        return str(cuda.get_device_name()) if cuda.device_count() > 0 else super().gpu_name()


class Jax(Framework):
    module = "jax"

    def __init__(self, function: Function, wanted: Sequence[bool], device: str) -> None:
        super().__init__(function, wanted, device)
        self._compiled = self.library.jit(self._derivative, static_argnums=0)
        self._traceable = True

    def _derivative(self, order: int, *arrays: Any) -> Arrays:
        """Cotangents that are not given are ones."""
        inputs, cotangents = list(arrays[: self.count]), iter(arrays[self.count :])

        def at(level: int, *tracked: Any) -> Arrays:
            if level == 0:
                replaced = dict(zip(self.places, tracked, strict=True))
                return results_of(self.function, [replaced.get(i, x) for i, x in enumerate(inputs)])
            outputs, pullback = self.library.vjp(lambda *xs: _floats(at(level - 1, *xs)), *tracked)
            return list(pullback([next(cotangents, self.library.numpy.ones_like(y)) for y in outputs]))

        return at(order, *(inputs[place] for place in self.places))

    def wrap(self, buffer: Buffer) -> Any:
        on_host = buffer.__dlpack_device__()[0] == 1
        array = to_numpy(buffer) if on_host else self.library.numpy.from_dlpack(buffer)
        return self.library.device_put(array, self.library.devices(self.device)[0])

    def prepare(self, order: int, arrays: Arrays) -> Callable[[], Arrays]:
        def run() -> Arrays:
            if self._traceable:
                try:
                    return list(self.library.block_until_ready(self._compiled(order, *arrays)))
                except (self.library.errors.JAXTypeError, self.library.errors.JAXIndexError):
                    self._traceable = False
            return list(self.library.block_until_ready(self._derivative(order, *arrays)))

        return run

    def attempt(self, order: int, inputs: Arrays) -> None:
        try:
            if self._traceable:
                self.library.eval_shape(lambda *xs: self._derivative(order, *xs), *inputs)
            else:
                self._derivative(order, *inputs)
        except self.library.errors.JAXTypeError as error:
            raise NotOffered from error

    def to_host(self, array: Any) -> Any:
        return np.asarray(array)

    def scope(self, buffers: Sequence[Buffer]) -> contextlib.AbstractContextManager[object]:
        wide = any(buffer.dtype == "float64" for buffer in buffers)
        return self.library.enable_x64(True) if wide else super().scope(buffers)

    def gpu_name(self) -> str:
        gpus = [device for device in self.library.devices() if device.platform == "gpu"]
        return str(gpus[0].device_kind) if gpus else super().gpu_name()


FRAMEWORKS: dict[str, type[Framework]] = {kind.module: kind for kind in (Torch, Jax, Paddle, NumPy)}
