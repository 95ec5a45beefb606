"""The functions on classes and sequences whose parameters or results differ from Argand's."""

from collections.abc import Sequence
from typing import Any

from ..._core import Tensor, ops
from ...nn import functional as own
from .._arguments import is_exact, tensor
from .._errors import not_offered

__all__ = [
    "adaptive_log_softmax_with_loss",
    "class_center_sample",
    "edit_distance",
    "hsigmoid_loss",
    "margin_cross_entropy",
    "npair_loss",
]


def _refuse_group(name: str, group: Any) -> None:
    if group:
        raise NotImplementedError(not_offered(f"{name} over a group of ranks"))


def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: Any = None
) -> tuple[Tensor, ...]:
    """Each label's place in a sample of the classes, and that sample."""
    _refuse_group("class_center_sample", group)
    return own.class_center_sample(label, num_classes, num_samples)


def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Tensor | None = None,
    label_length: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Levenshtein's distance of each pair of rows, and the number of pairs."""
    found = own.edit_distance(input, label, normalized, ignored_tokens, input_length, label_length)
    return found.to("float32"), ops.full([1], found.shape[0], dtype="int64", device=found.device)


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
) -> Tensor:
    """The loss along each label's path. Like Paddle's, it counts log(2) for each step that a path
    is shorter than the longest, and has no gradient from those.
    """
    loss = own.hsigmoid_loss(input, label, num_classes, weight, bias, path_table, path_code)
    if path_table is None:
        spare = label.reshape([-1, 1]) + num_classes < 1 << (num_classes - 1).bit_length()
    else:
        spare = ops.cumulative_sum(path_table < 0, axis=1) > 0
    return loss + ops.sum(spare, axis=1, keepdims=True).to(loss.dtype) * 0.6931471805599453


def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """The cross-entropy of cosines with a margin, and if asked the softmax behind it."""
    _refuse_group("margin_cross_entropy", group)
    margins = margin1, margin2, margin3
    loss = own.margin_cross_entropy(logits, label, *margins, scale, reduction=reduction or "none")
    if not return_softmax:
        return loss
    column = label.reshape([-1, 1])
    angle = ops.acos(ops.take_along_axis(logits, column, axis=1)) * margin1 + margin2
    return loss, own.softmax(
        ops.put_along_axis(logits, column, ops.cos(angle) - margin3, 1) * scale
    )


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """The loss of pairs with equal labels, which may be floats."""
    if not is_exact(tensor("npair_loss", labels, "labels")):
        labels = ops.argmax(labels.reshape([-1, 1]) == labels.reshape([-1]), axis=1)
    return own.npair_loss(anchor, positive, labels, l2_reg)


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Each label's log-probability where the rarer classes lie in clusters, and the loss."""
    rows, labels = input.reshape([-1, input.shape[-1]]), label.reshape([-1])
    limits = [int(cutoff) for cutoff in cutoffs]
    count = (
        limits[len(tail_weights) - 1] + tail_weights[-1][1].shape[1] if tail_weights else limits[0]
    )
    if rows.shape[0] != labels.shape[0] or bool(ops.any((labels < 0) | (labels >= count))):
        raise ValueError(
            f"adaptive_log_softmax_with_loss: expected {rows.shape[0]} labels under {count}"
        )
    found, in_head = ops.zeros_like(rows[:, 0]), labels
    for number, (start, (first, second)) in enumerate(zip(limits, tail_weights, strict=False)):
        (members,) = ops.nonzero((labels >= start) & (labels < start + second.shape[1]))
        logits, within = rows[members] @ first @ second, labels[members] - start
        found = ops.index_add(
            found, members, 0, own.cross_entropy(logits, within, reduction="none")
        )
        in_head = ops.index_fill(in_head, members, 0, limits[0] + number)
    found = found + own.cross_entropy(
        own.linear(rows, head_weight, head_bias), in_head, reduction="none"
    )
    return -found.reshape(label.shape), ops.mean(found)
