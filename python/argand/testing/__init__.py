"""Tools for testing operators: Argand's own, and yours."""

from ._compare import assert_close, convert_float_to_uint16, convert_uint16_to_float, ulp_error
from ._gradcheck import gradcheck
from ._op_test import OpTest

__all__ = [
    "OpTest",
    "assert_close",
    "convert_float_to_uint16",
    "convert_uint16_to_float",
    "gradcheck",
    "ulp_error",
]
