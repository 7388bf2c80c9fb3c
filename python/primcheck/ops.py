"""Every op as a function on arrays, through its fused kernel, and on symbolic values."""

from ._declared import functions as _functions

_made = _functions()
globals().update(_made)
__all__ = sorted(_made)
