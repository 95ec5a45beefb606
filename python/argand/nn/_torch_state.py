"""A state dict of PyTorch's, under Argand's names and in its layouts."""

from collections.abc import Callable, Mapping
from typing import Any

from .._arrays import asarray
from .._core import Tensor, ops
from ._attention import MultiHeadAttention
from ._derived import _Tied, _WeightNorm
from ._layer import Layer, _joined, is_torch_tensor
from ._normalization import _BatchNorm, _InstanceNorm
from ._recurrent import LSTM
from ._transformer import TransformerDecoderLayer
from ._weighted import Bilinear, Linear, PReLU

CALLER = "set_torch_state_dict"
RENAMED: dict[type, dict[str, str]] = {
    _BatchNorm: {"running_mean": "_mean", "running_var": "_variance"},
    _InstanceNorm: {"weight": "scale"},
    PReLU: {"weight": "_weight"},
    MultiHeadAttention: {f"{part}_proj_weight": f"{part}_proj.weight" for part in "qkv"},
}
# Where torch.nn.utils.parametrizations keeps the parts of a normalised weight.
PARAMETRIZED = {"original0": "g", "original1": "v", "original": "orig", "0._u": "u", "0._v": "v"}


class _Entries:
    """The part of a state that lies under one layer."""

    def __init__(self, state: dict[str, Tensor], path: str) -> None:
        self.state, self.path = state, path

    def names(self) -> list[str]:
        prefix = _joined(self.path, "")
        return [key.removeprefix(prefix) for key in self.state if key.startswith(prefix)]

    def pop(self, name: str) -> Tensor | None:
        return self.state.pop(_joined(self.path, name), None)

    def put(self, name: str, value: Tensor) -> None:
        self.state[_joined(self.path, name)] = value

    def rename(self, old: str, new: str) -> None:
        if (value := self.pop(old)) is not None:
            self.put(new, value)

    def change(self, name: str, function: Callable[[Tensor], Tensor]) -> None:
        if (value := self.pop(name)) is not None:
            self.put(name, function(value))


def _transposed(x: Tensor) -> Tensor:
    return x.T if x.ndim == 2 else x


def _convert_lengths(layer: Layer, entries: _Entries, name: str, rule: _WeightNorm) -> None:
    """PyTorch's lengths keep the weight's axes, which shows along which one they lie."""
    if (lengths := entries.pop(f"{name}_g")) is None:
        return
    shape = getattr(layer, f"{name}_v").shape
    wanted = [size if axis == rule.dim else 1 for axis, size in enumerate(shape)]
    if lengths.ndim and list(lengths.shape) != wanted:
        raise ValueError(
            f"{CALLER}: in Argand's layout {_joined(entries.path, name)}_g is "
            f"{list(lengths.shape)}, but weight_norm with dim={rule.dim} needs {wanted}"
        )
    entries.put(f"{name}_g", ops.reshape(lengths, [] if rule.dim is None else [-1]))


def _convert(layer: Layer, entries: _Entries) -> None:
    """Changes the layer's own entries, and gives those of its sublayers their names."""
    for kind, names in RENAMED.items():
        for old, new in names.items() if isinstance(layer, kind) else ():
            entries.rename(old, new)
    for name in layer._derived:
        for old, suffix in PARAMETRIZED.items():
            entries.rename(f"parametrizations.{name}.{old}", f"{name}_{suffix}")
    if isinstance(layer, Linear):
        for name in ("weight", "weight_orig", "weight_v", "weight_g"):
            entries.change(name, _transposed)
    elif isinstance(layer, _BatchNorm):
        entries.pop("num_batches_tracked")
    elif isinstance(layer, Bilinear):
        entries.change("bias", lambda bias: bias[None])
    elif isinstance(layer, MultiHeadAttention):
        for name in ("weight", "bias"):
            if (packed := entries.pop(f"in_proj_{name}")) is not None:
                for part, value in zip("qkv", ops.tensor_split(packed, 3), strict=True):
                    entries.put(f"{part}_proj.{name}", value)
    elif isinstance(layer, TransformerDecoderLayer):
        for name in entries.names():
            if name.startswith("multihead_attn."):
                entries.rename(name, name.replace("multihead_attn", "cross_attn", 1))
    elif isinstance(layer, LSTM):
        for name in entries.names():
            if name.startswith("weight_hr_l"):
                entries.change(name, _transposed)
                entries.rename(name, name.replace("_hr_", "_ho_"))
    for name, rule in layer._derived.items():
        if isinstance(rule, _WeightNorm):
            _convert_lengths(layer, entries, name, rule)


def _share(state: dict[str, Tensor], names: list[str]) -> None:
    """For the names of one tensor. A file often has just one of them."""
    given = [name for name in names if name in state]
    for name in given[1:]:
        first, other = state[given[0]], state[name]
        same = first.shape == other.shape and ops.allclose(first, other, 0, 0, True)
        if not same:
            raise ValueError(f"{CALLER}: {given[0]} and {name} are tied, but their values differ")
    for name in names if given else ():
        state[name] = state[given[0]]


def _as_tensor(value: Any) -> Tensor:
    if is_torch_tensor(value):
        value = value.detach().resolve_conj().resolve_neg()
    return asarray(value).detach()


def from_torch(model: Layer, torch_state: Mapping[str, Any]) -> dict[str, Tensor]:
    """Its tensors are views of those in `torch_state`."""
    state = {name: _as_tensor(value) for name, value in torch_state.items()}
    names_of: dict[int, list[str]] = {}
    for name, tensor in model.state_dict().items():
        names_of.setdefault(id(tensor), []).append(name)
    heads = []
    # A layer comes before its sublayers.
    for path, layer in model._walk(""):
        entries = _Entries(state, path)
        _convert(layer, entries)
        if isinstance(rule := layer._derived.get("weight"), _Tied):
            entries.change("weight", _transposed)
            heads.append(_joined(path, "weight"))
            names_of.get(id(rule.embedding.weight), []).append(heads[-1])
    for names in names_of.values():
        _share(state, names)
    return {name: value for name, value in state.items() if name not in heads}
