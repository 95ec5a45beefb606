"""The layers whose arguments, first values or names differ from Argand's."""

import math
from typing import Any

from ... import nn
from ..._core import Tensor
from ...nn import _normalization, _weighted, initializer
from ...nn._applying import Applying
from .._arguments import activated
from .._classes import adapted, rewrites
from .._tensor import Parameter
from . import _functions, _sequences
from . import _layer as _layer


@rewrites
class _Applying(Applying):
    def _applied(self) -> Any:
        return _functions.OVERRIDES.get(self._function.__name__, self._function)


@rewrites
class _Silu(nn.Silu):
    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__()
        self.inplace, self._options = inplace, ["inplace"]


@rewrites
class _Dropout(nn.Dropout):
    def __init__(
        self,
        p: float = 0.5,
        inplace: Any = False,
        axis: Any = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        # Before version 3.3, and in Argand's own subclasses, the axis comes second.
        is_flag = isinstance(inplace, bool)
        super().__init__(p, axis if is_flag else inplace, mode)
        self.inplace = is_flag and inplace

    def forward(self, x: Tensor) -> Tensor:
        return _functions.dropout(x, self.p, self.axis, self.training, self.inplace, self.mode)


@rewrites
class _Convolution(_weighted._Convolution):
    def _default_weight(self, inputs: int, taps: int, groups: int, transposed: bool) -> Any:
        return None if transposed else initializer.Normal(0, math.sqrt(2 / max(inputs * taps, 1)))


@rewrites
class _Direct(_weighted._Direct):
    def __init__(self, *args: Any, bias: bool = True, **options: Any) -> None:
        options |= {} if bias else {"bias_attr": False}
        super().__init__(*args, **options)
        stride, padding, dilation, *rest = self._options
        self._options = (stride, padding, _functions.dilation_for(padding, dilation), *rest)  # type: ignore[assignment]


@rewrites
class _Transposed(_weighted._Transposed):
    def __init__(self, *args: Any, **options: Any) -> None:
        if len(self._format) == 3 and len(args) > 6:
            # In one dimension Paddle takes the groups before the dilation.
            names = "groups", "dilation", "weight_attr", "bias_attr", "data_format"
            args, options = args[:6], dict(zip(names, args[6:], strict=False), **options)
        super().__init__(*args, **options)
        *first, dilation = self._options
        self._options = (*first, _functions.dilation_for(first[1], dilation))  # type: ignore[assignment]


@rewrites
class _LayerNorm(nn.LayerNorm):
    def __init__(
        self, *args: Any, elementwise_affine: bool = True, bias: bool = True, **options: Any
    ) -> None:
        options |= {} if elementwise_affine else {"weight_attr": False}
        options |= {} if elementwise_affine and bias else {"bias_attr": False}
        super().__init__(*args, **options)


@rewrites
class _BatchNorm(_normalization._BatchNorm):
    def register_buffer(self, name: str, tensor: Tensor, persistable: bool = True) -> None:
        """The running statistics are frozen parameters."""
        if name not in self._wide_buffers:
            return super().register_buffer(name, tensor, persistable)
        statistic = Parameter(tensor, False)
        vars(statistic)["name"] = self._parameter_name()  # type: ignore[attr-defined]
        return setattr(self, name, statistic)


@rewrites
class _Embedding(nn.Embedding):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(num_embeddings, embedding_dim, padding_idx, **options)
        self._options = max_norm, norm_type, sparse, scale_grad_by_freq

    def forward(self, x: Tensor) -> Tensor:
        return _functions.embedding(x, self.weight, self._padding_idx, *self._options)


class BatchNorm(adapted(_normalization._BatchNorm)):  # type: ignore[misc]
    """Batch normalisation of any number of axes, and then an activation."""

    _ranks = frozenset(range(2, 6))

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = None,
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
    ) -> None:
        attrs = param_attr, bias_attr, data_layout, use_global_stats or None
        super().__init__(num_channels, momentum, epsilon, *attrs, dtype=dtype)
        self._act = act

    def forward(self, x: Tensor) -> Tensor:
        return activated("BatchNorm", super().forward(x), self._act)


class TripletMarginWithDistanceLoss(
    adapted(Applying),  # type: ignore[misc]
    function=_functions.triplet_margin_with_distance_loss,  # type: ignore[call-arg]
    inputs=3,
): ...


class HSigmoidLoss(adapted(nn.Layer)):  # type: ignore[misc]
    """`hsigmoid_loss`, with a weight and a bias for each inner node of the tree."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if num_classes < 2 and not is_custom:
            raise ValueError(f"HSigmoidLoss: num_classes must be at least 2, but is {num_classes}")
        self._num_classes, nodes = num_classes, num_classes - (not is_custom)
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(
        self, input: Tensor, label: Tensor, path_table: Any = None, path_code: Any = None
    ) -> Tensor:
        tree = self._num_classes, self.weight, self.bias, path_table, path_code
        return _sequences.hsigmoid_loss(input, label, *tree)


def _padding_layer(name: str, mode: str) -> type:
    base = adapted(getattr(nn, name[name.index("Pad") :]))

    def initialize(self: Any, padding: Any, *args: Any, **options: Any) -> None:
        value = () if mode == "constant" else (0.0,)
        base.__init__(self, padding, mode, *value, *args, **options)

    members = {"__init__": initialize, "__module__": __package__, "__doc__": f"Pads as {mode!r}."}
    return type(name, (base,), members)


_PADDINGS = {
    "Constant": "constant",
    "Reflection": "reflect",
    "Replication": "replicate",
    "Circular": "circular",
}
OVERRIDES: dict[str, Any] = {
    "BatchNorm": BatchNorm,
    "HSigmoidLoss": HSigmoidLoss,
    "Parameter": Parameter,
    "TripletMarginWithDistanceLoss": TripletMarginWithDistanceLoss,
    **{
        f"{kind}Pad{axes}D": _padding_layer(f"{kind}Pad{axes}D", mode)
        for kind, mode in _PADDINGS.items()
        for axes in (1, 2, 3)
    },
    "Module": nn.Layer,
    "ModuleDict": nn.LayerDict,
    "ModuleList": nn.LayerList,
    "SiLU": nn.Silu,
    "Swish": nn.Silu,
}
# Paddle has PyTorch's spelling of these too.
OVERRIDES |= {
    f"{name[:-1]}d": OVERRIDES.get(name) or getattr(nn, name)
    for name in (*OVERRIDES, *dir(nn))
    if name.endswith("D") and name[:-2].endswith(("Pad", "Conv", "AdaptiveMaxPool", "LPPool"))
}
