"""Layer: a tree of parameters, buffers and other layers, which are its attributes."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, Self

from .. import _core
from .._arrays import asarray
from .._core import Device, Tensor, ops
from .._habits import add_misspellings, advising
from .._precision import dtype_named, is_complex, is_inexact, wide_of, with_precision
from .._spellings import LAYERS
from ..autograd import no_grad
from ._hooks import ForwardHook, call_with_hooks
from .initializer import Constant, Initializer, XavierUniform, _chosen

PARAMETER, BUFFER, UNSAVED, LAYER = "parameter", "buffer", "unsaved buffer", "layer"
# A tensor that was merely assigned. It becomes a parameter if it comes to require a gradient.
PLAIN = "tensor"
# How a parameter starts. False stands for no parameter.
Attr = Initializer | bool | None

# argand.paddle sets this while it builds a layer, so that the parts are of its classes too.
class_in_place_of: ContextVar[Callable[[Any], Any]] = ContextVar(
    "class_in_place_of", default=lambda cls: cls
)


class Layer:
    """A subclass defines `forward`. An attribute that is a leaf which requires a gradient is a
    parameter, even if it is frozen later. One that is a Layer is a sublayer."""

    # The names of buffers that sum many small changes, and so keep at least 32 bits.
    _wide_buffers: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer: Self = super().__new__(class_in_place_of.get()(cls))
        vars(layer).update(_roles={}, _derived={}, _forward_hooks=[], training=True, _dtype=None)
        return layer

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        self._roles: dict[str, str]
        # Attributes that are computed at each reading, such as a weight under `weight_norm`.
        self._derived: dict[str, Callable[[Layer, str], Tensor]]
        self._forward_hooks: list[ForwardHook]
        self.training: bool
        self._dtype = dtype

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._forward_hooks:
            return call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> ForwardHook:
        """Calls `hook(layer, args)` before `forward`. What it gives replaces the arguments.

        With `with_kwargs` it is `hook(layer, args, kwargs)`, and may give a new pair of those.
        """
        return ForwardHook(
            self._forward_hooks, hook, is_post=False, prepend=prepend, with_kwargs=with_kwargs
        )

    def register_forward_post_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> ForwardHook:
        """Calls `hook(layer, args, output)` after `forward`. What it gives replaces the output.

        With `with_kwargs` those come before the output. With `always_call` it follows an error too.
        """
        options = {"prepend": prepend, "with_kwargs": with_kwargs, "always_call": always_call}
        return ForwardHook(self._forward_hooks, hook, is_post=True, **options)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if rule := vars(self).get("_derived", {}).get(name):
                return rule(self, name)
            # Looking again raises the first error, which may have come from inside a property.
            return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._derived:
            raise AttributeError(f"{type(self).__name__}: {name} is computed from other parameters")
        role = self._roles.get(name)
        if isinstance(value, Layer):
            self._roles[name] = LAYER
        elif isinstance(value, Tensor):
            if role in (None, LAYER, UNSAVED, PLAIN) and self._is_parameter(value):
                self._roles[name] = PARAMETER
            elif role in (None, LAYER):
                self._roles[name] = PLAIN
        else:
            self._roles.pop(name, None)
        super().__setattr__(name, value)

    def _is_parameter(self, tensor: Tensor) -> bool:
        return tensor.requires_grad and tensor.is_leaf

    def __delattr__(self, name: str) -> None:
        setattr(self, name, None)
        super().__delattr__(name)

    def __repr__(self) -> str:
        own = [
            f"{name}={value.dtype.name}{list(value.shape)}" for name, value in self._own(PARAMETER)
        ]
        children = "".join(f"\n{name}: {layer!r}" for name, layer in self._own(LAYER))
        inner = children.replace("\n", "\n  ") + "\n" if children else ""
        return f"{type(self).__name__}({', '.join(own)}{inner})"

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Attr = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
    ) -> Any:
        """A new parameter, to be assigned to an attribute. With `attr=False` it is None."""
        if attr is False:
            return None
        dtype = self._dtype if dtype is None else dtype
        parameter = first_values(
            type(self).__name__, shape, attr, dtype, is_bias, default_initializer
        )
        parameter.requires_grad = True
        return parameter

    def add_parameter(self, name: str, parameter: Tensor) -> Tensor:
        """Adds a parameter, even one that is frozen."""
        self._add(name, parameter, Tensor, PARAMETER)
        return parameter

    def add_sublayer(self, name: str, sublayer: Layer) -> Layer:
        self._add(name, sublayer, Layer, LAYER)
        return sublayer

    def register_buffer(self, name: str, tensor: Tensor, persistable: bool = True) -> None:
        """Adds a tensor that is not trained. If persistable, it is in the state dict."""
        self._add(name, tensor, Tensor, BUFFER if persistable else UNSAVED)

    def _add(self, name: str, value: Any, kind: type, role: str) -> None:
        if not isinstance(value, kind):
            given = type(value).__name__
            raise TypeError(
                f"{type(self).__name__}: a {role} must be a {kind.__name__}, not {given}"
            )
        if not name or "." in name or hasattr(type(self), name):
            raise ValueError(f"{type(self).__name__}: a {role} cannot be named {name!r}")
        setattr(self, name, value)
        self._roles[name] = role

    def _own(self, *roles: str) -> list[tuple[str, Any]]:
        for name, role in self._roles.items():
            if role == PLAIN and self._is_parameter(vars(self)[name]):
                self._roles[name] = PARAMETER
        return [(name, vars(self)[name]) for name, role in self._roles.items() if role in roles]

    def _walk(self, prefix: str, above: tuple[Layer, ...] = ()) -> Iterator[tuple[str, Layer]]:
        """Each path to each layer. One that leads back up is left out."""
        yield prefix, self
        for name, layer in self._own(LAYER):
            if not any(layer is other for other in (*above, self)):
                yield from layer._walk(_joined(prefix, name), (*above, self))

    def _named(self, roles: tuple[str, ...], prefix: str, deep: bool) -> Iterator[tuple[str, Any]]:
        for path, layer in self._walk(prefix) if deep else [(prefix, self)]:
            yield from ((_joined(path, name), value) for name, value in layer._own(*roles))

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        return _once(iter(self._own(LAYER)))

    def children(self) -> Iterator[Layer]:
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self, prefix: str = "", include_self: bool = False
    ) -> Iterator[tuple[str, Layer]]:
        return itertools.islice(_once(self._walk(prefix)), 0 if include_self else 1, None)

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return _once(self._named((PARAMETER,), prefix, include_sublayers))

    def parameters(self, include_sublayers: bool = True) -> list[Tensor]:
        """Each parameter once, even if layers share it."""
        return [value for _, value in self.named_parameters("", include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return _once(self._named((BUFFER, UNSAVED, PLAIN), prefix, include_sublayers))

    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        return [value for _, value in self.named_buffers("", include_sublayers)]

    def apply(self, fn: Callable[[Layer], Any]) -> Self:
        """Calls the function on each sublayer, and then on this one."""
        for layer in reversed(self.sublayers(include_self=True)):
            fn(layer)
        return self

    def train(self, mode: bool = True) -> Self:
        return self.apply(lambda layer: setattr(layer, "training", bool(mode)))

    def eval(self) -> Self:
        """Turns dropout off, and makes batch normalisation use its running statistics."""
        return self.apply(lambda layer: setattr(layer, "training", False))

    def clear_gradients(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters and persistable buffers themselves, by dotted name."""
        return dict(self._named((PARAMETER, BUFFER), "", True))

    def set_state_dict(
        self, state_dict: Mapping[str, Any], *, strict: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies values in, and gives the missing and the unexpected names, which `strict` refuses.

        After an error nothing has changed.
        """
        for name, value in state_dict.items():
            if is_torch_tensor(value):
                raise TypeError(
                    f"set_state_dict: {name} is PyTorch's tensor, and PyTorch has other layouts; "
                    "use set_torch_state_dict, or asarray(tensor) if it has Argand's already"
                )
        return self._copy_in("set_state_dict", state_dict, strict)

    def set_torch_state_dict(
        self, state_dict: Mapping[str, Any], *, strict: bool = True
    ) -> tuple[list[str], list[str]]:
        """`set_state_dict` for the state of the same model in PyTorch, with its names and layouts.

        The values may be PyTorch's tensors, or those that `load` gives for a published checkpoint.
        """
        from ._torch_state import from_torch

        return self._copy_in("set_torch_state_dict", from_torch(self, state_dict), strict)

    def _copy_in(
        self, caller: str, state_dict: Mapping[str, Any], strict: bool
    ) -> tuple[list[str], list[str]]:
        own = self.state_dict()
        missing = [name for name in own if name not in state_dict]
        unexpected = [name for name in state_dict if name not in own]
        if strict and (missing or unexpected):
            raise ValueError(
                f"{caller}: missing {missing}, unexpected {unexpected}; "
                "pass strict=False to load the rest"
            )
        values = {name: asarray(state_dict[name]) for name in own if name in state_dict}
        for name, value in values.items():
            target = own[name]
            if value.shape != target.shape or is_complex(value.dtype) > is_complex(target.dtype):
                is_transposed = value.shape != target.shape and value.shape[::-1] == target.shape
                other = "set_torch_state_dict" if caller == "set_state_dict" else "set_state_dict"
                raise ValueError(
                    f"{caller}: {name} is {target.dtype.name}{list(target.shape)}, "
                    f"but was given {value.dtype.name}{list(value.shape)}"
                    + f"; that layout is for {other}"
                    * is_transposed
                )
        # They may be this layer's own tensors under other names.
        overlaps = _core.overlaps_any(list(values.values()), list(own.values()))
        with no_grad():
            for name in list(itertools.compress(values, overlaps)):
                values[name] = ops.clone(values[name])
            for name, value in values.items():
                own[name][...] = value.to(own[name].device)
        return missing, unexpected

    @advising
    def to(self, device: Device | str | None = None, dtype: Any = None) -> Self:
        """Moves the parameters and buffers, or changes their precision, for all who hold them.

        Real ones stay real, and complex ones complex. Running statistics keep at least 32 bits.
        """
        if (
            dtype is None
            and device is not None
            and str(device).removeprefix("argand.") in _core.dtypes
        ):
            device, dtype = None, device
        tensors = self.parameters() + self.buffers()
        if dtype is not None:
            dtype = dtype_named(dtype)
            if not is_inexact(dtype):
                raise TypeError(f"to: parameters cannot be {dtype.name}")
            if (
                dtype
                and is_complex(dtype)
                and tensors
                and not any(is_complex(x.dtype) for x in tensors)
            ):
                raise TypeError(f"to: the layer is real; build it with dtype={dtype.name!r}")
        layers = self.sublayers(include_self=True)
        wide = {getattr(layer, name) for layer in layers for name in layer._wide_buffers}
        convert([x for x in tensors if x not in wide], device, dtype)
        convert(list(wide), device, dtype and wide_of(dtype))
        return self


add_misspellings(Layer, LAYERS)


def is_torch_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return isinstance(value, getattr(torch, "Tensor", ())) and not isinstance(value, Tensor)


def first_values(
    caller: str,
    shape: Sequence[int],
    attr: Attr,
    dtype: Any,
    is_bias: bool,
    default: Initializer | None,
) -> Tensor:
    if not isinstance(attr, Attr):
        raise TypeError(f"{caller}: expected an initializer, not {attr!r}")
    default = _chosen[is_bias] or default or (Constant() if is_bias else XavierUniform())
    values = ops.empty(shape, dtype=dtype)
    (attr if isinstance(attr, Initializer) else default)(values)
    return values


def convert(tensors: list[Tensor], device: Device | str | None, dtype: Any) -> None:
    for tensor in tensors:
        wanted = tensor.dtype if dtype is None else with_precision(tensor, dtype)
        data = tensor.detach().to(device=device, dtype=wanted)
        if data.dtype is not tensor.dtype or data.device != tensor.device:
            gradient = tensor.grad
            _core.replace_data(tensor, data)
            if gradient is not None:
                tensor.grad = gradient.to(device=device, dtype=wanted)


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _once(named: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, value in named:
        if id(value) not in seen:
            seen.add(id(value))
            yield name, value
