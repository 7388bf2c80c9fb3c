"""The parts of exchanging arrays that differ by library. The extension calls these off its fast paths."""

import sys
from typing import Any

from . import _core

_CUDA = 2
_DEFAULT_STREAM = 1


def library_of(value: object) -> str:
    """The top package of the value's type, or of the nearest base class that an array library defines."""
    roots = [kind.__module__.partition(".")[0].replace("jaxlib", "jax") for kind in type(value).__mro__]
    return next((root for root in roots if root in ("torch", "jax", "paddle", "numpy")), roots[0])


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__")


def dtype_name(dtype: object) -> str:
    """NumPy's name, given a name or any library's dtype object."""
    text = dtype.__name__ if isinstance(dtype, type) else str(dtype)
    return _core.dtype_name(text.rpartition(".")[2])


def is_float(dtype: str) -> bool:
    return "float" in dtype_name(dtype)


def capsule_of(array: Any, for_writing: bool) -> object:
    library = library_of(array)
    if library == "numpy":
        array = array.__array__()
    if not is_array(array):
        raise TypeError(f"expected an array that supports DLPack, not {type(array).__name__}")
    if library == "jax" and for_writing:
        raise _core.Error("a JAX array cannot be written in place")
    if library in ("torch", "paddle"):
        array = array.detach()
    options = {"stream": _DEFAULT_STREAM} if array.__dlpack_device__()[0] == _CUDA else {}
    try:
        return array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        return array.__dlpack__(**options)


def array_like(like: Any, buffer: _core.Buffer) -> object:
    """The buffer as an array of the library that made `like`, or as it is if that has no from_dlpack."""
    if hasattr(like, "__array_namespace__"):
        library = like.__array_namespace__()
    else:
        library = sys.modules.get(library_of(like))
    return library.from_dlpack(buffer) if hasattr(library, "from_dlpack") else buffer
