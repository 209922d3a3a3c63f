"""Only for the exceptions, which many programs import from `decord._ffi.base`."""

from . import base

__all__ = ["base"]
