"""One step of a recurrent network.

The complex tanh and sigmoid have poles. So a complex cell applies its activation to each part,
and opens a gate by the real part of its input.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._checks import count, one_of
from .._core import Tensor, ops
from .._core import nn_functional as functional
from .._inspection import result_type
from .._precision import is_complex, is_inexact
from .._tree import tree_leaves, tree_map
from ._layer import Attr, Layer
from .initializer import Uniform

__all__ = ["GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNNCell"]

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"tanh": ops.tanh, "relu": functional.relu}


def _activated(x: Tensor, name: str = "tanh") -> Tensor:
    function = _ACTIVATIONS[name]
    if not is_complex(x.dtype):
        return function(x)
    return ops.complex(function(x.real), function(x.imag)).to(x.dtype)


def _gate(x: Tensor) -> Tensor:
    return ops.sigmoid(ops.real(x) if is_complex(x.dtype) else x)


def _is_shape(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(hasattr(size, "__index__") for size in value)


class RNNCellBase(Layer):
    """A subclass defines `state_shape`, and `forward(inputs, states) -> (outputs, states)`."""

    @property
    def state_shape(self) -> Any:
        """The shape of one sample's state, or a tuple of such shapes."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_shape")

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: complex = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """Constant states for the batch of `batch_ref`."""
        like = tree_leaves(batch_ref)[0]
        if dtype is None:
            inexact = [x.dtype for x in (like, *self.parameters()) if is_inexact(x.dtype)]
            dtype = result_type(*inexact) if inexact else None

        def filled(sizes: Sequence[int]) -> Tensor:
            own = sizes[1:] if sizes and sizes[0] == -1 else sizes
            whole = [like.shape[batch_dim_idx], *own]
            return ops.full(whole, init_value, dtype=dtype, device=like.device)

        return tree_map(filled, self.state_shape if shape is None else shape, _is_shape)


class _Cell(RNNCellBase):
    """Each weight is [gates * hidden_size, inputs], with the gates one below another."""

    _gates: int

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self.input_size = count(self, "input_size", input_size)
        self.hidden_size = count(self, "hidden_size", hidden_size)
        if weight_ih_attr is False or weight_hh_attr is False:
            raise ValueError(f"{type(self).__name__}: only a bias can be left out, not a weight")
        rows = self._gates * hidden_size
        self.weight_ih = self._drawn([rows, input_size], weight_ih_attr)
        self.weight_hh = self._drawn([rows, self._output_size], weight_hh_attr)
        self.bias_ih = self._drawn([rows], bias_ih_attr)
        self.bias_hh = self._drawn([rows], bias_hh_attr)

    def _drawn(self, shape: list[int], attr: Attr) -> Any:
        bound = 1 / math.sqrt(self.hidden_size)
        return self.create_parameter(shape, attr, None, len(shape) == 1, Uniform(-bound, bound))

    @property
    def _output_size(self) -> int:
        return self.hidden_size

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    def _checked(self, inputs: Tensor, states: Any) -> Any:
        name = type(self).__name__
        if inputs.ndim != 2 or inputs.shape[1] != self.input_size:
            raise ValueError(
                f"{name}: a step's input must be [batch, {self.input_size}], "
                f"not {list(inputs.shape)}"
            )
        if states is None:
            return self.get_initial_states(inputs)
        wanted = [[inputs.shape[0], *sizes] for sizes in tree_leaves(self.state_shape, _is_shape)]
        if (given := [list(state.shape) for state in tree_leaves(states)]) != wanted:
            raise ValueError(f"{name}: the states must have the shapes {wanted}, not {given}")
        return states

    def _products(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return (
            functional.linear(inputs, self.weight_ih.T, self.bias_ih),
            functional.linear(hidden, self.weight_hh.T, self.bias_hh),
        )


class SimpleRNNCell(_Cell):
    """Elman's cell. The activation is "tanh" or "relu"."""

    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        self.activation = one_of(self, "activation", activation, _ACTIVATIONS)
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, *attrs, dtype=dtype)

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        total = ops.add(*self._products(inputs, self._checked(inputs, states)))
        hidden = _activated(total, self.activation)
        return hidden, hidden


class GRUCell(_Cell):
    """A gated recurrent unit. The weights' rows are for the reset, the update and the candidate."""

    _gates = 3

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self._checked(inputs, states)
        new, old = (ops.split(product, 3, -1) for product in self._products(inputs, hidden))
        reset, update = _gate(new[0] + old[0]), _gate(new[1] + old[1])
        candidate = _activated(new[2] + reset * old[2])
        hidden = candidate + update * (hidden - candidate)
        return hidden, hidden


class LSTMCell(_Cell):
    """Long short-term memory, whose states are (hidden, memory).

    The weights' rows are for the input gate, the forget gate, the candidate and the output gate.
    With `proj_size`, `weight_ho` narrows the hidden state to that size.
    """

    _gates = 4

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        proj_size: int = 0,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        self.proj_size = count(self, "proj_size", proj_size, 0)
        if proj_size and proj_size >= hidden_size:
            raise ValueError(f"LSTMCell: proj_size {proj_size} is not below {hidden_size}")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, *attrs, dtype=dtype)
        if proj_size:
            self.weight_ho = self._drawn([hidden_size, proj_size], weight_hh_attr)

    @property
    def _output_size(self) -> int:
        return self.proj_size or self.hidden_size

    @property
    def state_shape(self) -> Any:
        return (self._output_size,), (self.hidden_size,)

    def forward(
        self, inputs: Tensor, states: Sequence[Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, memory = self._checked(inputs, states)
        write, keep, candidate, show = ops.split(ops.add(*self._products(inputs, hidden)), 4, -1)
        memory = _gate(keep) * memory + _gate(write) * _activated(candidate)
        hidden = _gate(show) * _activated(memory)
        if self.proj_size:
            hidden = hidden @ self.weight_ho
        return hidden, (hidden, memory)
