"""A complex convolutional network classifies digits by their spectra. It runs under mpiexec."""

import argparse
from pathlib import Path

import digits

import argand as ag
from argand import nn


class Network(nn.Layer):
    def __init__(self, dtype: str) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(1, 16, 3, padding=1, dtype=dtype),
            nn.ModReLU(16, dtype=dtype),
            nn.Conv2D(16, 32, 3, stride=2, padding=1, dtype=dtype),
            nn.CReLU(),
            nn.Flatten(),
            nn.Linear(32 * 4 * 4, digits.CLASSES, dtype=dtype),
        )

    def forward(self, spectra: ag.Tensor) -> ag.Tensor:
        return ag.real(self.features(spectra))


def fit(dtype: str, epochs: int = 10) -> list[float]:
    ag.distributed.init_parallel_env()
    ag.seed(0)
    model = ag.DataParallel(Network(dtype))

    @ag.jit.to_static(pure=True)
    def loss(spectra: ag.Tensor, labels: ag.Tensor) -> ag.Tensor:
        return nn.functional.cross_entropy(model(spectra), labels)

    images, labels = digits.load()
    spectra = ag.fft.fft2(ag.asarray(images)[:, None], norm="ortho")
    inputs = ag.fft.fftshift(spectra, axes=(2, 3)).astype(dtype)
    return digits.train(model, loss, inputs, ag.asarray(labels), epochs, dtype == "complex32")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    dtypes = ["complex32", "complex64", "complex128"]
    parser.add_argument("--dtype", choices=dtypes, default="complex64")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--plot", type=Path, default=Path("spectral_network.png"))
    options = parser.parse_args(arguments)
    history = fit(options.dtype, max(options.epochs, 1))
    if ag.distributed.get_rank() == 0:
        digits.report(history, options.plot)


if __name__ == "__main__":
    main()
