"""What the programs need of a library beyond the Array API's names."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[..., Any]


@dataclass
class Program:
    """`function(*arrays)` is a loss, and a step gives it with the first `trained` gradients.

    With none trained, the function is the whole step. `drive(step, arrays)` may take several steps,
    and gives their results.
    """

    function: Function
    arrays: list[Array]
    trained: int
    drive: Function = lambda step, arrays: step(*arrays)
    tolerance: float = 2e-3


def normal(*shape: int, dtype: str = "float32", scale: float = 1, seed: int = 0) -> Array:
    parts = np.random.default_rng([seed, *shape]).normal(size=(2, *shape)) * scale
    return np.asarray(parts[0] + 1j * parts[1] if "complex" in dtype else parts[0], dtype)


class Argand:
    def __init__(self, form: str) -> None:
        self.xp = ag = import_module("argand")
        functional = ag.nn.functional
        self.relu, self.gelu, self.sigmoid = functional.relu, functional.gelu, ag.sigmoid
        self.scan, self.grad, self.vmap = ag.func.scan, ag.func.grad, ag.func.vmap
        self.astype, self.complex, self.lgamma = ag.astype, ag.complex, ag.lgamma
        self.softmax, self.tensor, self.form = functional.softmax, ag.to_tensor, form

    def conv(self, x: Any, weight: Any) -> Any:
        return self.xp.nn.functional.conv2d(x, weight, padding=1)

    def pad(self, x: Any, margins: list[tuple[int, int]]) -> Any:
        """Zeros around the last axes."""
        widths = [(0, 0)] * (x.ndim - len(margins)) + margins
        return self.xp.nn.functional.pad(x, [width for pair in widths for width in pair])

    def add_at(self, size: int, index: Any, values: Any) -> Any:
        """The rows of values, added up by their index."""
        zeros = self.xp.zeros((size, values.shape[1]), dtype=values.dtype)
        return self.xp.index_add(zeros, index, 0, values)

    def stft(self, x: Any, window: Any, hop: int) -> Any:
        return self.xp.signal.stft(x, len(window), hop, window=window, center=False)

    def gru(self, xs: Any, of_input: Any, of_state: Any) -> Any:
        """The states after each of [time, batch, features]."""
        size = len(of_state)

        def step(h: Any, a: Any) -> Any:
            b = h @ of_state
            reset = self.sigmoid(a[:, :size] + b[:, :size])
            update = self.sigmoid(a[:, size : 2 * size] + b[:, size : 2 * size])
            h = update * h + (1 - update) * self.xp.tanh(
                a[:, 2 * size :] + reset * b[:, 2 * size :]
            )
            return h, h

        return self.scan(step, self.xp.zeros((xs.shape[1], size)), xs @ of_input)[1]

    def step(self, program: Program) -> Function:
        function = program.function
        if program.trained:
            both = self.xp.func.value_and_grad(function, tuple(range(program.trained)))

            def function(*arrays: Any) -> list[Any]:
                loss, gradients = both(*arrays)
                return [loss, *gradients]

        if self.form == "eager":
            return function
        compiled: Function = self.xp.jit.to_static(function, pure=self.form == "pure")
        return compiled

    def settle(self) -> None:
        """Ends any compiling in the background."""
        self.xp.jit.wait_for_loops()

    def array(self, x: Any, is_gradient: bool = False) -> Array:
        return np.asarray(x)


class Jax(Argand):
    def __init__(self, form: str) -> None:
        self.jax = jax = import_module("jax")
        self.xp = import_module("jax.numpy")
        self.relu, self.sigmoid, self.softmax = jax.nn.relu, jax.nn.sigmoid, jax.nn.softmax
        self.gelu = lambda x: jax.nn.gelu(x, approximate=False)
        self.scan, self.grad, self.vmap = jax.lax.scan, jax.grad, jax.vmap
        self.astype, self.complex, self.lgamma = self.xp.astype, jax.lax.complex, jax.lax.lgamma
        self.tensor = self.xp.asarray

    def conv(self, x: Any, weight: Any) -> Any:
        return self.jax.lax.conv(x, weight, (1, 1), "SAME")

    def pad(self, x: Any, margins: list[tuple[int, int]]) -> Any:
        return self.xp.pad(x, [(0, 0)] * (x.ndim - len(margins)) + margins)

    def add_at(self, size: int, index: Any, values: Any) -> Any:
        return self.xp.zeros((size, values.shape[1]), values.dtype).at[index].add(values)

    def stft(self, x: Any, window: Any, hop: int) -> Any:
        starts = np.arange(0, x.shape[-1] - len(window) + 1, hop)
        return self.xp.fft.rfft(x[..., starts[:, None] + np.arange(len(window))] * window).mT

    def step(self, program: Program) -> Function:
        if not program.trained:
            jitted = self.jax.jit(program.function)
            return lambda *arrays: self.jax.block_until_ready(jitted(*arrays))
        both = self.jax.jit(self.jax.value_and_grad(program.function, range(program.trained)))
        return lambda *arrays: self.jax.tree.leaves(self.jax.block_until_ready(both(*arrays)))

    def settle(self) -> None:
        pass

    def array(self, x: Any, is_gradient: bool = False) -> Array:
        return np.conj(x) if is_gradient else np.asarray(x)


class Torch(Argand):
    def __init__(self, form: str) -> None:
        self.xp = torch = import_module("torch")
        self.relu, self.gelu, self.sigmoid = torch.relu, torch.nn.functional.gelu, torch.sigmoid
        self.grad, self.vmap = torch.func.grad, torch.func.vmap
        self.astype, self.complex, self.lgamma = torch.Tensor.to, torch.complex, torch.lgamma
        self.softmax = lambda x: torch.softmax(x, -1)
        self.scan, self.tensor, self.form = self._loop, torch.tensor, form

    def _loop(self, step: Function, carry: Any, xs: Any = None, length: int = 0) -> Any:
        ys = []
        for x in [None] * length if xs is None else xs.unbind():
            carry, y = step(carry, x)
            ys.append(y)
        return carry, None if ys[0] is None else self.xp.stack(ys)

    def pad(self, x: Any, margins: list[tuple[int, int]]) -> Any:
        return self.xp.nn.functional.pad(x, [width for pair in margins[::-1] for width in pair])

    def add_at(self, size: int, index: Any, values: Any) -> Any:
        return values.new_zeros(size, values.shape[1]).index_add(0, index, values)

    def stft(self, x: Any, window: Any, hop: int) -> Any:
        return self.xp.stft(x, len(window), hop, window=window, center=False, return_complex=True)

    def gru(self, xs: Any, of_input: Any, of_state: Any) -> Any:
        first = xs.new_zeros(1, xs.shape[1], len(of_state))
        return self.xp.gru(xs, first, [of_input.T, of_state.T], False, 1, 0, True, False, False)[0]

    def step(self, program: Program) -> Function:
        function = program.function
        if self.form != "eager":
            function = self.xp.compile(function, backend=self.form, dynamic=False)

        def with_gradients(*arrays: Any) -> list[Any]:
            leaves = [x.detach().requires_grad_() for x in arrays[: program.trained]]
            loss = function(*leaves, *arrays[program.trained :])
            return [loss.detach(), *self.xp.autograd.grad(loss, leaves)]

        return with_gradients if program.trained else function

    def settle(self) -> None:
        pass

    def array(self, x: Any, is_gradient: bool = False) -> Array:
        return np.asarray(x.resolve_conj())
