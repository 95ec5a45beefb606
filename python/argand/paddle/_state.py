"""Gradients and settings."""

import itertools
import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _core, _inspection, _settings, autograd
from .._core import Tensor
from ._errors import not_offered

__all__ = [
    "batch",
    "finfo",
    "get_default_dtype",
    "get_flags",
    "grad",
    "seed",
    "set_flags",
    "set_grad_enabled",
    "set_printoptions",
]


def get_default_dtype() -> str:
    """The name of the floating dtype of Python numbers and new tensors."""
    return _core.get_default_dtype().name


def seed(seed: Any) -> None:
    """Restarts the random numbers. They are Argand's, so not those that Paddle would draw."""
    _settings.seed(int(seed))


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
) -> list[Tensor | None]:
    """The gradient of the outputs for each input. None flows through `no_grad_vars`."""
    if not only_inputs:
        raise AssertionError("grad: only_inputs=False is not offered, by Paddle either")
    blocked = [no_grad_vars] if isinstance(no_grad_vars, Tensor) else no_grad_vars or []
    hooks = [x.register_hook(_core.ops.zeros_like) for x in blocked if x.requires_grad]
    try:
        return autograd.grad(
            outputs, inputs, grad_outputs, retain_graph, create_graph, allow_unused
        )
    finally:
        for hook in hooks:
            hook.remove()


class set_grad_enabled:  # noqa: N801
    """Turns the tape on or off at once, and back at the end of a `with` block."""

    def __init__(self, mode: bool) -> None:
        self._previous = _core.is_grad_enabled()
        _core.set_grad_enabled(bool(mode))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        _core.set_grad_enabled(self._previous)


# These choose among Paddle's ways to compute the same results, so any value suits Argand.
_FLAGS: dict[str, Any] = {
    "FLAGS_allocator_strategy": "auto_growth",
    "FLAGS_call_stack_level": 1,
    "FLAGS_conv_workspace_size_limit": 512,
    "FLAGS_cudnn_batchnorm_spatial_persistent": False,
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
    "FLAGS_eager_delete_tensor_gb": 0.0,
    "FLAGS_embedding_deterministic": 0,
    "FLAGS_enable_pir_api": True,
    "FLAGS_enable_pir_in_executor": False,
    "FLAGS_fraction_of_gpu_memory_to_use": 0.92,
    "FLAGS_use_mkldnn": False,
    "FLAGS_use_onednn": False,
}
# Another value of these would change what a program does.
_FIXED_FLAGS = {"FLAGS_check_nan_inf": False, "FLAGS_use_stride_kernel": True}


def get_flags(flags: str | list[str]) -> dict[str, Any]:
    """The values of these flags."""
    names, known = [flags] if isinstance(flags, str) else flags, _FLAGS | _FIXED_FLAGS
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"get_flags: {not_offered(unknown[0])}")
    return {name: known[name] for name in names}


def set_flags(flags: dict[str, Any]) -> None:
    """Takes the flags that change no result."""
    for name, value in flags.items():
        if name not in _FLAGS and _FIXED_FLAGS.get(name) != value:
            raise ValueError(f"set_flags: {not_offered(f'{name}={value}')}")
    _FLAGS.update({name: value for name, value in flags.items() if name in _FLAGS})


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Tensors are printed by NumPy, so this sets its options."""
    suppress = None if sci_mode is None else not sci_mode
    np.set_printoptions(precision, threshold, edgeitems, linewidth, suppress)


def finfo(dtype: Any) -> SimpleNamespace:
    """The limits of a floating dtype."""
    limits = _inspection.finfo(dtype)
    resolution = 10.0 ** -int(-math.log10(limits.eps))
    return SimpleNamespace(**vars(limits), tiny=limits.smallest_normal, resolution=resolution)


def batch(
    reader: Callable[[], Any], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[Any]]]:
    """A reader of lists of this reader's items."""
    if batch_size < 1:
        raise ValueError(f"batch: batch_size must be positive, not {batch_size}")

    def read() -> Iterator[list[Any]]:
        items = iter(reader())
        while found := list(itertools.islice(items, batch_size)):
            if len(found) == batch_size or not drop_last:
                yield found

    return read
