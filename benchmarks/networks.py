"""Well-known networks at their real sizes, each written once for Argand and PyTorch."""

import itertools
import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

Step = Callable[[], Any]
WIDTH, HEADS, VOCABULARY = 768, 12, 50257


class Toolkit:
    """Makes seeded tensors, and spells the few calls that differ between the two libraries."""

    def __init__(self, package: str, dtype: str, trains: bool) -> None:
        self.xp: Any = import_module(package)
        self.nn: Any = self.xp.nn.functional
        self.is_torch = package == "torch"
        self.parameters: list[Any] = []
        self.trains = trains
        self._dtype = getattr(self.xp, dtype)
        self._random = np.random.default_rng(0)

    def tensor(self, *shape: int, scale: float = 1, order: tuple[int, ...] | None = None) -> Any:
        values = (self._random.random(shape, np.float32) - 0.5) * np.float32(2 * scale)
        values = np.ascontiguousarray(values.transpose(order)) if order else values
        return self.xp.asarray(values, dtype=self._dtype, copy=True)

    def integers(self, high: int, *shape: int) -> Any:
        return self.xp.asarray(self._random.integers(0, high, shape))

    def parameter(self, x: Any) -> Any:
        x.requires_grad = self.trains
        self.parameters.append(x)
        return x

    def linear(self, inputs: int, outputs: int) -> Callable[[Any], Any]:
        # Each library keeps the weight in the layout of its own Linear layer.
        order = (1, 0) if self.is_torch else (0, 1)
        weight = self.parameter(self.tensor(inputs, outputs, scale=inputs**-0.5, order=order))
        bias = self.parameter(self.tensor(outputs, scale=0.1))
        return lambda x: self.nn.linear(x, weight, bias)

    def layer_norm(self) -> Callable[[Any], Any]:
        weight, bias = (self.parameter(self.tensor(WIDTH, scale=0.1) + one) for one in (1, 0))
        return lambda x: self.nn.layer_norm(x, [WIDTH], weight, bias)

    def convolution(
        self, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1
    ) -> Callable[[Any], Any]:
        """With a batch norm after it."""
        shape = outputs, inputs // groups, size, size
        filters = self.parameter(self.tensor(*shape, scale=math.sqrt(3 / math.prod(shape[1:]))))
        mean, variance, weight, bias = (self.tensor(outputs, scale=0.1) + k for k in (0, 1, 1, 0))
        state = mean, variance, self.parameter(weight), self.parameter(bias)
        return lambda x: self.nn.batch_norm(
            self.nn.conv2d(x, filters, None, stride, size // 2, 1, groups), *state, self.trains
        )

    def gelu(self, x: Any) -> Any:
        return self.nn.gelu(x, approximate="tanh" if self.is_torch else True)

    def attend(self, *tensors: Any, is_causal: bool) -> Any:
        """On [batch, tokens, heads, size]."""
        if not self.is_torch:
            return self.nn.scaled_dot_product_attention(*tensors, is_causal=is_causal)
        heads_first = [x.transpose(1, 2) for x in tensors]
        out = self.nn.scaled_dot_product_attention(*heads_first, is_causal=is_causal)
        return out.transpose(1, 2)

    def step(self, forward: Step, loss_of: Callable[[Any], Any]) -> Step:
        """The forward pass, or in training both passes, which give the last gradient."""
        if not self.trains:
            return forward
        grad = self.xp.autograd.grad if self.is_torch else self.xp.grad
        return lambda: grad(loss_of(forward()), self.parameters)[-1]


def _transformer_block(kit: Toolkit, past: int) -> Callable[[Any], Any]:
    first_norm, second_norm = kit.layer_norm(), kit.layer_norm()
    split, join = kit.linear(WIDTH, 3 * WIDTH), kit.linear(WIDTH, WIDTH)
    widen, narrow = kit.linear(WIDTH, 4 * WIDTH), kit.linear(4 * WIDTH, WIDTH)
    caches = [kit.tensor(1, past + 1, HEADS, WIDTH // HEADS) for _ in range(2)]

    def block(x: Any) -> Any:
        parts = split(first_norm(x)).reshape([*x.shape[:2], 3, HEADS, -1])
        query, key, value = (parts[:, :, i] for i in range(3))
        if past:
            caches[0][:, past:], caches[1][:, past:] = key, value
            key, value = caches
        x = x + join(kit.attend(query, key, value, is_causal=not past).reshape(x.shape))
        return x + narrow(kit.gelu(widen(second_norm(x))))

    return block


def gpt2(kit: Toolkit, batch: int, tokens: int, past: int = 0) -> Step:
    """The model of 124 million parameters. With a past, its keys and values are cached."""
    embedding = kit.parameter(kit.tensor(VOCABULARY, WIDTH, scale=0.05))
    positions = kit.parameter(kit.tensor(1024, WIDTH, scale=0.05))
    blocks, norm = [_transformer_block(kit, past) for _ in range(12)], kit.layer_norm()
    words, labels = (
        kit.integers(VOCABULARY, batch, tokens),
        kit.integers(VOCABULARY, batch * tokens),
    )

    def forward() -> Any:
        x = kit.nn.embedding(words, embedding) + positions[past : past + tokens]
        for block in blocks:
            x = block(x)
        return norm(x if kit.trains else x[:, -1]) @ embedding.T

    return kit.step(forward, lambda y: kit.nn.cross_entropy(y.reshape([-1, VOCABULARY]), labels))


def attention(kit: Toolkit, tokens: int) -> Step:
    operands = [kit.parameter(kit.tensor(1, tokens, HEADS, 64)) for _ in range(3)]
    return kit.step(lambda: kit.attend(*operands, is_causal=True), lambda y: (y * y).sum())


def _residual_block(kit: Toolkit, inputs: int, outputs: int) -> Callable[[Any], Any]:
    stride = outputs // inputs
    first, second = (
        kit.convolution(inputs, outputs, 3, stride),
        kit.convolution(outputs, outputs, 3),
    )
    shortcut = kit.convolution(inputs, outputs, 1, stride) if stride > 1 else lambda x: x
    return lambda x: kit.nn.relu(second(kit.nn.relu(first(x))) + shortcut(x))


def resnet18(kit: Toolkit, batch: int) -> Step:
    stem, widths = kit.convolution(3, 64, 7, 2), [64, 64, 64, 128, 128, 256, 256, 512, 512]
    blocks = [_residual_block(kit, *pair) for pair in itertools.pairwise(widths)]
    head = kit.linear(512, 1000)
    images, labels = kit.tensor(batch, 3, 224, 224), kit.integers(1000, batch)

    def forward() -> Any:
        x = kit.nn.max_pool2d(kit.nn.relu(stem(images)), 3, 2, 1)
        for block in blocks:
            x = block(x)
        return head(kit.xp.mean(x, axis=(2, 3)))

    return kit.step(forward, lambda y: kit.nn.cross_entropy(y, labels))


def mobilenet_block(kit: Toolkit, batch: int) -> Step:
    """MobileNetV2's inverted residual, on 32 channels of 28 x 28."""
    expand, depthwise = kit.convolution(32, 192, 1), kit.convolution(192, 192, 3, groups=192)
    project, x = kit.convolution(192, 32, 1), kit.tensor(batch, 32, 28, 28)

    def forward() -> Any:
        return x + project(kit.xp.clip(depthwise(kit.xp.clip(expand(x), 0, 6)), 0, 6))

    return kit.step(forward, lambda y: (y * y).sum())
