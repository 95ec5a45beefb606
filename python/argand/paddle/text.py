"""Decoding sequences of tags."""

from typing import Any

from .. import text as _own
from .._core import Tensor
from ..nn import Layer
from . import _mirror
from ._classes import adapted


class ViterbiDecoder(adapted(Layer)):  # type: ignore[misc]
    """`viterbi_decode` with these transitions."""

    def __init__(
        self, transitions: Tensor, include_bos_eos_tag: bool = True, name: str | None = None
    ) -> None:
        super().__init__()
        self.transitions, self.include_bos_eos_tag = transitions, include_bos_eos_tag

    def forward(self, potentials: Tensor, lengths: Tensor) -> Any:
        return _own.viterbi_decode(potentials, self.transitions, lengths, self.include_bos_eos_tag)


__getattr__ = _mirror.complete(globals())
