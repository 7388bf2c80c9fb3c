"""A user's function as the extension calls it."""

import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ._core import Buffer
from ._frameworks import FRAMEWORKS, Framework, Function, NotOffered

# How the frameworks say that an op has no derivative. Any other error in a backward pass is a fault.
_NO_DERIVATIVE = re.compile(
    r"derivative for .* is not implemented|no autograd formula|not support JVP|be differentiated"
    r"|autograd kernel was not registered"
)


@dataclass
class Subject:
    function: Function
    name: str
    framework: str
    device: str
    differentiable: list[bool]
    most_orders: int
    strides: bool

    @cached_property
    def _driver(self) -> Framework:
        return FRAMEWORKS[self.framework](self.function, self.differentiable, self.device)

    def run(self, order: int, buffers: list[Buffer]) -> list[Any]:
        driver = self._driver
        # The inputs are meant to overflow, and Triton's interpreter computes in NumPy too.
        with driver.scope(buffers), np.errstate(all="ignore"):
            arrays = [driver.wrap(buffer) for buffer in buffers]
            results = [driver.to_host(result) for result in driver.prepare(order, arrays)()]
            for array, buffer in zip(arrays, buffers, strict=True):
                driver.write_back(array, buffer)
        return results

    def prepare(self, order: int, buffers: list[Buffer]) -> Callable[[], object]:
        """The step that a benchmark times."""
        driver = self._driver
        driver.repeats = True
        with driver.scope(buffers):
            step = driver.prepare(order, [driver.wrap(buffer) for buffer in buffers])

        def timed() -> object:
            with driver.scope(buffers):
                return step()

        return timed

    def rehearse(self, inputs: list[Buffer]) -> None:
        self.run(0, inputs)

    def highest_order(self, inputs: list[Buffer]) -> int:
        driver = self._driver
        try:
            self.rehearse(inputs)
        except Exception:
            return 0  # the check meets the same error, and reports it
        for order in range(1, self.most_orders + 1 if driver.places else 0):
            try:
                with driver.scope(inputs):
                    driver.attempt(order, [driver.wrap(buffer) for buffer in inputs])
            except Exception as error:
                absent = isinstance(error, NotOffered | NotImplementedError) or _NO_DERIVATIVE.search(
                    str(error)
                )
                return 0 if order == 1 and absent else max(order - 1, 1)
        return self.most_orders if driver.places else 0

    def gpu_name(self) -> str:
        return self._driver.gpu_name()

    @staticmethod
    def describe(error: BaseException) -> str:
        """The error's first line, and the innermost place in the user's own code that it passed."""
        text = f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')[:300]}"
        own = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if not {"site-packages", "dist-packages"} & set(Path(frame.filename).parts)
            and Path(frame.filename).parent != Path(__file__).parent
        ]
        return text + (f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else "")
