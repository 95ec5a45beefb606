"""Running measures of a classifier. They count in NumPy."""

from typing import Any

import numpy as np

from .._core import Tensor, ops

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


def _values(given: Any) -> Any:
    is_tensor = isinstance(given, Tensor)
    return given.detach().to("cpu", "float64").numpy() if is_tensor else np.asarray(given)


def _is_correct(scores: Tensor, label: Tensor, k: int) -> Tensor:
    """For each of the k best classes of each sample, whether it is the label."""
    if label.ndim < scores.ndim:
        label = label[..., None]
    elif label.shape[-1] > 1:
        label = ops.argmax(label, axis=-1, keepdims=True)
    return ops.argsort(scores, descending=True)[..., :k] == label


def accuracy(input: Tensor, label: Tensor, k: int = 1, name: str | None = None) -> Tensor:
    """The share of the samples whose label is among their k best classes."""
    return ops.mean(ops.any(_is_correct(input, label, k), axis=-1).to("float32"))


class Metric:
    """A subclass defines `reset`, `update` and `accumulate`."""

    _name: Any

    def name(self) -> Any:
        return self._name

    def compute(self, *args: Any) -> Any:
        """The arguments for `update`, from a model's outputs and the labels."""
        return args


class Accuracy(Metric):
    """The share of the samples whose label is among their k best classes, for each k."""

    def __init__(self, topk: tuple[int, ...] = (1,), name: str | None = None) -> None:
        self.topk, stem = topk, name or "acc"
        self._name = [stem] if max(topk) == 1 else [f"{stem}_top{k}" for k in topk]
        self.reset()

    def reset(self) -> None:
        self._hits, self._count = np.zeros(len(self.topk)), 0

    def compute(self, *args: Any) -> Tensor:
        """From the scores and the labels: whether each of the best classes is the label."""
        return _is_correct(args[0], args[1], max(self.topk)).to("float32")

    def update(self, correct: Any) -> Any:
        """Counts a batch, and gives its accuracy."""
        rows = _values(correct).reshape(-1, correct.shape[-1])
        hits = np.array([rows[:, :k].sum() for k in self.topk])
        self._hits, self._count = self._hits + hits, self._count + len(rows)
        return self._shares(hits, len(rows))

    def accumulate(self) -> Any:
        return self._shares(self._hits, self._count)

    def _shares(self, hits: Any, count: int) -> Any:
        shares = list(hits / max(count, 1))
        return shares if len(shares) > 1 else shares[0]


class _Binary(Metric):
    def __init__(self, name: str | None = None) -> None:
        self._name = name or type(self).__name__.lower()
        self.reset()

    def reset(self) -> None:
        self.tp = self.fp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        """Counts a batch of probabilities of the class 1."""
        said, true = self._decide(_values(preds).ravel()), _values(labels).ravel() == 1
        self.tp += int((said & true).sum())
        self.fp += int((said & ~true).sum())
        self.fn += int((~said & true).sum())

    def _decide(self, probabilities: Any) -> Any:
        return probabilities >= 0.5


class Precision(_Binary):
    """The share of the positive predictions that are right."""

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)


class Recall(_Binary):
    """The share of the positive samples that are found. As in Paddle, 0.5 is negative here."""

    def _decide(self, probabilities: Any) -> Any:
        return probabilities > 0.5

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)


class Auc(Metric):
    """The area under the ROC curve, from probabilities that are rounded down to a grid."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        if curve != "ROC":
            raise ValueError(f"Auc: the curve is 'ROC', not {curve!r}")
        self._steps, self._name = num_thresholds, name
        self.reset()

    def reset(self) -> None:
        self._counts = np.zeros((2, self._steps + 1))

    def update(self, preds: Any, labels: Any) -> None:
        """Counts a batch, whose second column has the probabilities of the class 1."""
        places = (_values(preds)[:, 1] * self._steps).astype(int)
        np.add.at(self._counts, ((_values(labels).ravel() != 0).astype(int), places), 1)

    def accumulate(self) -> Any:
        negatives, positives = self._counts
        beaten = np.cumsum(negatives) - negatives / 2
        return positives @ beaten / max(positives.sum() * negatives.sum(), 1)
