"""Makes einops take tensors. It finds its backends among the subclasses of a class of its own, so
this defines one as soon as both packages are imported, in either order."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ._core import Tensor, ops
from ._precision import is_inexact

BACKENDS = "einops._backends"


def _define_backend(module: ModuleType) -> None:
    class ArgandBackend(module.AbstractBackend):  # type: ignore[misc, name-defined]
        framework_name = "argand"

        def is_appropriate_type(self, x: Any) -> bool:
            return isinstance(x, Tensor)

        def to_numpy(self, x: Tensor) -> Any:
            return x.numpy()

        def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
            return ops.reshape(x, shape)

        def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
            return ops.permute_dims(x, axes)

        def reduce(self, x: Tensor, operation: str, axes: Sequence[int]) -> Any:
            return getattr(ops, operation)(x, axis=axes)

        def stack_on_zeroth_dimension(self, tensors: Sequence[Tensor]) -> Tensor:
            return ops.stack(tensors)

        def add_axis(self, x: Tensor, new_position: int) -> Tensor:
            return ops.expand_dims(x, new_position)

        def tile(self, x: Tensor, repeats: Sequence[int]) -> Tensor:
            return ops.tile(x, repeats)

        def concat(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
            return ops.concat(tensors, axis=axis)

        def is_float_type(self, x: Tensor) -> bool:
            return is_inexact(x.dtype)

        def einsum(self, pattern: str, *operands: Tensor) -> Tensor:
            return ops.einsum(pattern, *operands)

    # A class refers to its subclasses only weakly.
    vars(module)["ArgandBackend"] = ArgandBackend


class _AfterImport:
    """A finder that knows one module, and defines the backend once that has run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == BACKENDS else None
        if spec is not None and spec.loader is not None:
            run = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                run(module)
                _define_backend(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def install() -> None:
    if BACKENDS in sys.modules:
        _define_backend(sys.modules[BACKENDS])
    else:
        sys.meta_path.insert(0, _AfterImport())
