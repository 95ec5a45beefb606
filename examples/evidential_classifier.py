"""A classifier of digits that gives a Dirichlet distribution, and so says how sure it is."""

import argparse
from pathlib import Path

import digits

import argand as ag
from argand import nn
from argand.distribution import Dirichlet, kl_divergence


def evidential_loss(evidence: ag.Tensor, labels: ag.Tensor) -> ag.Tensor:
    truth = nn.functional.one_hot(labels, digits.CLASSES).astype(evidence.dtype)
    belief = evidence + 1
    # The expected cross-entropy in closed form, and the expected squared error by sampling.
    surprise = ag.digamma(ag.sum(belief, axis=1)) - ag.sum(truth * ag.digamma(belief), axis=1)
    error = nn.functional.mse_loss(Dirichlet(belief).rsample(), truth)
    # Evidence for a wrong class is drawn towards none.
    misleading = Dirichlet(1 + (1 - truth) * evidence)
    divergence = kl_divergence(misleading, Dirichlet(ag.ones_like(belief[0])))
    return ag.mean(surprise + 0.02 * divergence) + error


def fit(dtype: str, mixed: bool = False, epochs: int = 40) -> list[float]:
    """With `mixed` the weights are float32, and only the products run in `dtype`."""
    ag.seed(0)
    stored = "float32" if mixed else dtype
    model = nn.Sequential(
        nn.Flatten(),
        nn.Linear(64, 256, dtype=stored),
        nn.ReLU(),
        nn.Linear(256, digits.CLASSES, dtype=stored),
        nn.Softplus(),
    )

    @ag.jit.to_static(pure=True)
    def loss(images: ag.Tensor, labels: ag.Tensor) -> ag.Tensor:
        with ag.amp.auto_cast(mixed, dtype=dtype if mixed else "float16"):
            return evidential_loss(model(images), labels)

    images, labels = digits.load()
    inputs = ag.asarray(2 * images - 1, dtype=stored)
    return digits.train(model, loss, inputs, ag.asarray(labels), epochs, dtype == "float16")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=["float16", "bfloat16", "float32"], default="float32")
    parser.add_argument("--mixed", action="store_true", help="auto_cast, with float32 weights")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--plot", type=Path, default=Path("evidential_classifier.png"))
    options = parser.parse_args(arguments)
    mixed = options.mixed and options.dtype != "float32"
    digits.report(fit(options.dtype, mixed, max(options.epochs, 1)), options.plot)


if __name__ == "__main__":
    main()
