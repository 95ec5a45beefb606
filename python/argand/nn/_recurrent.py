"""Recurrent layers: a cell, run along a sequence by `func.scan`."""

from collections.abc import Callable, Sequence
from typing import Any

from .._arrays import asarray
from .._checks import count, one_of
from .._core import Tensor, ops
from .._core import nn_functional as functional
from .._inspection import result_type
from .._precision import is_integer
from .._tree import flatten, tree_leaves, tree_map, unflatten
from ..func._control import scan
from ._cells import GRUCell, LSTMCell, RNNCellBase, SimpleRNNCell, _Cell
from ._containers import LayerList
from ._layer import Attr, Layer

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "SimpleRNN"]


def _swapped(tree: Any) -> Any:
    return tree_map(lambda x: ops.moveaxis(x, 0, 1), tree)


def _in_sequence(owner: Layer, lengths: Any, like: Tensor, time_major: bool) -> Tensor:
    """Whether each place on the first two axes of `like` comes before its sequence's end."""
    steps, batch = like.shape[:2] if time_major else like.shape[1::-1]
    lengths = asarray(lengths, device=like.device)
    if not is_integer(lengths.dtype) or lengths.shape != (batch,):
        raise ValueError(
            f"{type(owner).__name__}: sequence_length must be {batch} integers, "
            f"not {lengths.dtype.name}{list(lengths.shape)}"
        )
    inside: Tensor = ops.arange(steps, device=like.device)[:, None] < lengths
    return inside if time_major else inside.T


def _where(condition: Tensor, x: Tensor, other: Any) -> Tensor:
    """`where`, with the condition on the first axes of x."""
    return ops.where(condition[(..., *[None] * (x.ndim - condition.ndim))], x, other)


class RNN(Layer):
    """Runs a cell over [batch, time, ...], and gives its outputs and its last states.

    The cell is the body of a `scan`, so it is called once and cannot read values. Beyond its
    `sequence_length`, a sample's states stay as they are.
    """

    def __init__(
        self, cell: RNNCellBase, is_reverse: bool = False, time_major: bool = False
    ) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Any = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        if (like := tree_leaves(inputs)[0]).ndim < 2:
            raise ValueError(f"RNN: the input needs axes for batch and time, but is {like.shape}")
        steps = inputs if self.time_major else _swapped(inputs)
        if initial_states is None:
            initial_states = self.cell.get_initial_states(steps, batch_dim_idx=1)
        inside = None
        if sequence_length is not None:
            inside = _in_sequence(self, sequence_length, tree_leaves(steps)[0], True)
        first, structure = flatten(initial_states)
        if isinstance(self.cell, _Cell):
            # A loop's states cannot change dtype, so they start in the one that a step gives.
            dtype = result_type(like, self.cell.weight_ih, *first)
            first = [state.to(dtype=dtype) for state in first]
        # The cell may return a tuple where it was given a list.
        returned = [structure]

        def step(before: list[Tensor], row: tuple[Any, Tensor | None]) -> tuple[list[Tensor], Any]:
            output, states = self.cell(row[0], unflatten(structure, before), **kwargs)
            after, returned[0] = flatten(states)
            for place, (old, new) in enumerate(zip(before, after, strict=True)):
                # Under auto_cast a step may be narrower than the state, which must keep its dtype.
                new = new.to(dtype=result_type(old, new))
                after[place] = new if row[1] is None else _where(row[1], new, old)
            return after, output

        last, outputs = scan(step, first, (steps, inside), reverse=self.is_reverse)
        return outputs if self.time_major else _swapped(outputs), unflatten(returned[0], last)


class BiRNN(Layer):
    """One cell runs forwards and one backwards. Their outputs are joined on the last axis."""

    def __init__(
        self, cell_fw: RNNCellBase, cell_bw: RNNCellBase, time_major: bool = False
    ) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Sequence[Any] | None = None,
        sequence_length: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, tuple[Any, Any]]:
        states = (None, None) if initial_states is None else initial_states
        if not isinstance(states, tuple | list) or len(states) != 2:
            raise ValueError("BiRNN: initial_states must be a pair, with one entry for each cell")
        (forwards, last), (backwards, first) = (
            RNN(cell, way == 1, self.time_major)(inputs, states[way], sequence_length, **kwargs)
            for way, cell in enumerate([self.cell_fw, self.cell_bw])
        )
        (left, structure), right = flatten(forwards), tree_leaves(backwards)
        joined = [ops.concat(pair, axis=-1) for pair in zip(left, right, strict=True)]
        return unflatten(structure, joined), (last, first)


class _Stack(LayerList):
    """Layers of cells. A state is [layers * directions, batch, size].

    As in Paddle's files, a parameter has two names, such as `0.cell.bias_ih` and `bias_ih_l0`.
    """

    def _build(
        self,
        make_cell: Callable[[int], Any],
        input_size: int,
        num_layers: int,
        direction: str,
        time_major: bool,
        dropout: float,
    ) -> None:
        one_of(self, "direction", direction, ["forward", "bidirect", "bidirectional"])
        if not 0 <= dropout <= 1:
            raise ValueError(f"{type(self).__name__}: dropout must be in [0, 1], not {dropout}")
        self.num_layers = count(self, "num_layers", num_layers)
        self.num_directions = 1 if direction == "forward" else 2
        self.input_size, self.time_major, self.dropout = input_size, time_major, dropout
        for number in range(num_layers):
            cells = [make_cell(input_size) for _ in range(self.num_directions)]
            kind: Any = RNN if len(cells) == 1 else BiRNN
            self.append(kind(*cells, time_major=time_major))
            for cell, suffix in zip(cells, ["", "_reverse"], strict=False):
                for name, parameter in cell.named_parameters():
                    self.add_parameter(f"{name}_l{number}{suffix}", parameter)
            self.hidden_size, input_size = cells[0].hidden_size, cells[0]._output_size * len(cells)

    def _states_by_cell(self, states: Any) -> list[Any]:
        cells = self.num_layers * self.num_directions
        if states is None:
            return [None] * cells
        leaves, structure = flatten(states)
        if any(leaf.ndim != 3 or leaf.shape[0] != cells for leaf in leaves):
            raise ValueError(
                f"{type(self).__name__}: a state must be [{cells}, batch, size], "
                f"but the shapes are {[list(leaf.shape) for leaf in leaves]}"
            )
        return [unflatten(structure, [leaf[cell] for leaf in leaves]) for cell in range(cells)]

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Any = None
    ) -> tuple[Tensor, Any]:
        """The last layer's outputs, which are 0 beyond `sequence_length`, and the last states."""
        if inputs.ndim != 3 or inputs.shape[2] != self.input_size:
            raise ValueError(
                f"{type(self).__name__}: the input must have 3 axes, with {self.input_size} "
                f"features on the last, but is {list(inputs.shape)}"
            )
        x, first = inputs, self._states_by_cell(initial_states)
        last: list[Any] = []
        if sequence_length is not None:
            inside = _in_sequence(self, sequence_length, x, self.time_major)
            # Padding that holds a NaN would otherwise reach the weights' gradients.
            x = _where(inside, x, 0)
        is_pair = self.num_directions == 2
        for number, layer in enumerate(self):
            if number and self.dropout:
                x = functional.dropout(x, self.dropout, training=self.training)
            states = first[2 * number :][:2] if is_pair else first[number]
            x, states = layer(x, states, sequence_length)
            last += states if is_pair else [states]
        if sequence_length is not None:
            x = _where(inside, x, 0)
        stacked = [ops.stack(kind) for kind in zip(*map(tree_leaves, last), strict=True)]
        return x, unflatten(flatten(last[0])[1], stacked)


class SimpleRNN(_Stack):
    """Layers of `SimpleRNNCell`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        self._build(
            lambda size: SimpleRNNCell(size, hidden_size, activation, *attrs, dtype=dtype),
            *(input_size, num_layers, direction, time_major, dropout),
        )


class GRU(_Stack):
    """Layers of `GRUCell`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        self._build(
            lambda size: GRUCell(size, hidden_size, *attrs, dtype=dtype),
            *(input_size, num_layers, direction, time_major, dropout),
        )


class LSTM(_Stack):
    """Layers of `LSTMCell`. The states are a pair: (hidden, memory)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        proj_size: int = 0,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        self._build(
            lambda size: LSTMCell(size, hidden_size, *attrs, proj_size, dtype=dtype),
            *(input_size, num_layers, direction, time_major, dropout),
        )
