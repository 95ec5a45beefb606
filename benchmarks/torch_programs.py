"""PyTorch programs for benchmarks/torch_backend.py: three published packages, and programs.py."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import programs
import torch
from cell import Cell
from cells import CELLS


class Program(NamedTuple):
    """What is given to torch.compile, its arguments, and the tensors whose gradients are wanted."""

    function: Callable[..., Any]
    arguments: list[Any]
    trained: list[Any]


def fourier_neural_operator() -> Program:
    """The loss of an FNO of 4 layers and 32 channels, on 8 fields of 64 x 64."""
    from neuralop.models import FNO

    model = FNO(n_modes=(16, 16), in_channels=3, out_channels=1, hidden_channels=32)

    def loss(fields: Any, target: Any) -> Any:
        return torch.mean((model(fields) - target) ** 2)

    arguments = [torch.randn(8, channels, 64, 64) for channels in (3, 1)]
    return Program(loss, arguments, list(model.parameters()))


def _radial_scan() -> tuple[Any, Any, Any]:
    """An image of 256 x 256, the maps of 8 coils, and 64 spokes of 512 samples."""
    angles = torch.arange(64)[:, None] * (math.pi / 64)
    radii = torch.linspace(-math.pi, math.pi, 512)
    trajectory = torch.stack([radii * angles.sin(), radii * angles.cos()]).flatten(1)
    image = torch.randn(1, 1, 256, 256, dtype=torch.complex64, requires_grad=True)
    return image, torch.randn(1, 8, 256, 256, dtype=torch.complex64), trajectory


def nufft() -> Program:
    """The misfit of an image's NUFFT to measured samples."""
    from torchkbnufft import KbNufft

    image, maps, trajectory = _radial_scan()
    transform = KbNufft(im_size=image.shape[2:])

    def loss(image: Any, samples: Any) -> Any:
        return torch.mean(torch.abs(transform(image, trajectory, smaps=maps) - samples) ** 2)

    return Program(loss, [image, torch.randn(1, 8, 64 * 512, dtype=torch.complex64)], [image])


def toeplitz_nufft() -> Program:
    """A NUFFT and its adjoint in Toeplitz form, as iterative reconstructions apply them."""
    from torchkbnufft import ToepNufft, calc_toeplitz_kernel

    image, maps, trajectory = _radial_scan()
    kernel, normal = calc_toeplitz_kernel(trajectory, image.shape[2:]), ToepNufft()

    def loss(image: Any, target: Any) -> Any:
        return torch.mean(torch.abs(normal(image, kernel, smaps=maps) - target) ** 2)

    return Program(loss, [image, torch.randn_like(image)], [image])


def mimo_link() -> Program:
    """16-QAM over 4,096 channels of 16 x 4, with LMMSE equalisation and a soft demapper."""
    from sionna.phy.channel import ApplyFlatFadingChannel
    from sionna.phy.mapping import Demapper, Mapper
    from sionna.phy.mimo import lmmse_equalizer

    mapper, demapper = Mapper("qam", 4), Demapper("app", "qam", 4)
    apply_channel = ApplyFlatFadingChannel()
    covariance = 0.5 * torch.eye(16, dtype=torch.complex64)

    def loss(bits: Any, channel: Any, noise: Any) -> Any:
        received = apply_channel(mapper(bits), channel) + noise
        logits = demapper(*lmmse_equalizer(received, channel, covariance))
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, bits)

    channel = torch.randn(4096, 16, 4, dtype=torch.complex64, requires_grad=True)
    noise = math.sqrt(0.5) * torch.randn(4096, 16, dtype=torch.complex64)
    return Program(loss, [torch.randint(2, (4096, 16)).float(), channel, noise], [channel])


def _of_cell(cell: Cell) -> Program:
    arguments = [
        torch.tensor(values, dtype=getattr(torch, dtype)) for values, dtype in cell.arrays()
    ]
    function = (programs.FORWARD | programs.STEPS)[cell.operator]
    trains = cell.operator in programs.STEPS
    trained = [x for x, spec in zip(arguments, cell.inputs, strict=True) if trains and spec.trained]
    return Program(partial(function, torch), arguments, [x.requires_grad_() for x in trained])


PROGRAMS: dict[str, Callable[[], Program]] = {
    "neuraloperator, FNO": fourier_neural_operator,
    "torchkbnufft, table NUFFT": nufft,
    "torchkbnufft, Toeplitz NUFFT": toeplitz_nufft,
    "sionna, MIMO link": mimo_link,
    **{
        cell.operator: partial(_of_cell, cell)
        for cell in CELLS
        if cell.group == "programs" and cell.dtype.startswith("complex")
    },
}
