"""Mixed precision. As in Paddle, it does nothing on the CPU."""

import contextlib as _contextlib
import warnings as _warnings
from collections.abc import Iterator as _Iterator
from typing import Any as _Any

from .. import amp as _own
from . import _mirror, _optimizers, _places


def _is_on_gpu(caller: str) -> bool:
    if _places.get_device() == "cpu":
        _warnings.warn(f"{caller}: as in Paddle, it does nothing on the CPU", stacklevel=3)
    return _places.get_device() != "cpu"


@_contextlib.contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: _Any = None,
    custom_black_list: _Any = None,
    level: str = "O1",
    dtype: _Any = "float16",
    use_promote: bool = True,
) -> _Iterator[None]:
    """On a GPU, the products in the block run in 16 bits."""
    lists = custom_white_list, custom_black_list
    with _own.auto_cast(enable and _is_on_gpu("auto_cast"), *lists, level, dtype):
        yield


class GradScaler(_own.GradScaler):
    """Scales the loss on a GPU."""

    def __init__(self, enable: bool = True, *args: _Any, **kwargs: _Any) -> None:
        super().__init__(enable and _is_on_gpu("GradScaler"), *args, **kwargs)

    def minimize(self, optimizer: _Any, loss: _Any = None) -> _Any:
        """`step` and then `update`. Gives no operators, and the gradients."""
        super().minimize(optimizer)
        return [], _optimizers.gradients_of(optimizer)


def is_float16_supported(device: _Any = None) -> bool:
    """Whether `auto_cast` has an effect there."""
    return str(device or _places.get_device()) != "cpu"


is_bfloat16_supported = is_float16_supported

__getattr__ = _mirror.complete(globals())
