"""The three Fourier transforms that all of torch.fft comes down to."""

from __future__ import annotations

from collections.abc import Sequence

from ... import fft
from ..._core import Tensor
from ._table import Call, rule

# ATen's numbers divide by 1, by the root of the length and by the length.
FORWARD_NORMS = ("backward", "ortho", "forward")
INVERSE_NORMS = FORWARD_NORMS[::-1]


@rule("_fft_c2c")
def _complex(call: Call, x: Tensor, dims: Sequence[int], norm: int, forward: bool) -> Tensor:
    if not dims:
        return x
    if forward:
        return fft.fftn(x, axes=dims, norm=FORWARD_NORMS[norm])
    return fft.ifftn(x, axes=dims, norm=INVERSE_NORMS[norm])


@rule("_fft_r2c")
def _from_real(call: Call, x: Tensor, dims: Sequence[int], norm: int, onesided: bool) -> Tensor:
    return (fft.rfftn if onesided else fft.fftn)(x, axes=dims, norm=FORWARD_NORMS[norm])


@rule("_fft_c2r")
def _to_real(call: Call, x: Tensor, dims: Sequence[int], norm: int, length: int) -> Tensor:
    sizes = [*(x.shape[dim] for dim in dims[:-1]), length]
    return fft.irfftn(x, s=sizes, axes=dims, norm=INVERSE_NORMS[norm])
