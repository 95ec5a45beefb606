"""How each library spells the benchmark's operators. A library is imported only when used."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from cell import Cell, numpy_dtype, viewed
from numpy.typing import NDArray
from programs import FORWARD, STEPS

Function = Callable[..., Any]
ATTENTION = "bqhd,bkhd->bhqk"


class Library:
    """An operator has its Argand name in `namespace`, unless `spellings` says otherwise."""

    package: str

    def __init__(self) -> None:
        self.module: Any = import_module(self.package)
        self.namespace = self.module

    def use_threads(self, count: int) -> None:
        """For libraries that the worker's environment and CPU affinity do not settle."""

    def settle(self) -> None:
        """Lets work in the background end before another library's turn."""

    def spellings(self, dtype: str) -> dict[str, Function]:
        raise NotImplementedError

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        raise NotImplementedError

    def to_numpy(self, tensor: Any) -> NDArray[Any]:
        return np.asarray(tensor)

    def function(self, cell: Cell) -> Function:
        shared: dict[str, Function] = {
            "einsum": lambda x, y: self.namespace.einsum(ATTENTION, x, y),
            "fft": lambda x: self.namespace.fft.fft(x),
            "fft2": lambda x: self.namespace.fft.fft2(x),
            "rfft": lambda x: self.namespace.fft.rfft(x),
            "index_add": lambda x, index, value: self.namespace.index_add(x, index, 0, value),
            "inv": lambda x: self.namespace.linalg.inv(x),
            "solve": lambda x, y: self.namespace.linalg.solve(x, y),
            "mask_select": lambda x, mask: x[mask],
            "searchsorted": lambda x, y: self.namespace.searchsorted(self.namespace.sort(x), y),
            "topk": lambda x, k: self.namespace.topk(x, k)[0],
        }
        if program := (FORWARD | STEPS).get(cell.operator):
            return partial(program, self.namespace)
        spelling = (shared | self.spellings(cell.dtype)).get(cell.operator)
        return partial(spelling or getattr(self.namespace, cell.operator), **cell.options)

    def tensors(self, cell: Cell) -> list[Any]:
        return [self.tensor(values, dtype) for values, dtype in cell.arrays()]

    def on_views(self, cell: Cell) -> Function:
        """The cell's function, taking whole tensors."""
        function = self.function(cell)
        return lambda *tensors: function(*map(viewed, cell.inputs, tensors))

    def prepare(self, cell: Cell) -> Callable[[], Any]:
        """The call to time, which returns once its result is complete."""
        function = self.function(cell)
        tensors = list(map(viewed, cell.inputs, self.tensors(cell)))
        if cell.operator not in STEPS and not cell.backward:
            return partial(function, *tensors)
        trained = tensors[: sum(spec.trained for spec in cell.inputs)]
        for tensor in trained:
            self.require_gradient(tensor)
        cotangents = [tensors.pop()] if cell.backward else None
        return lambda: self.gradients(function(*tensors), trained, cotangents)[0]

    def require_gradient(self, tensor: Any) -> None:
        tensor.stop_gradient = False

    def gradients(self, result: Any, tensors: list[Any], cotangents: list[Any] | None) -> Any:
        return self.module.grad([result], tensors, cotangents)


class Argand(Library):
    package = "argand"

    def use_threads(self, count: int) -> None:
        self.module.set_num_threads(count)

    def settle(self) -> None:
        self.module.jit.wait_for_loops()

    def spellings(self, dtype: str) -> dict[str, Function]:
        ag = self.module
        return {
            "astype": lambda x: ag.astype(x, dtype),
            "concat": lambda *parts, axis: ag.concat(parts, axis=axis),
            "dirichlet": lambda alpha, samples: ag.distribution.Dirichlet(alpha).sample([samples]),
            "rand": lambda size: ag.rand([size], dtype=dtype),
            "randn": lambda size: ag.randn([size], dtype=dtype),
            "softmax": lambda x, axis: ag.nn.functional.softmax(x, axis=axis),
            "transposed_copy": lambda x: ag.reshape(x.mT, (-1,)),
        }

    def function(self, cell: Cell) -> Function:
        eager = super().function(cell)
        function: Function = self.module.jit.to_static(eager, pure=True) if cell.as_graph else eager
        return function

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        return self.module.asarray(values, dtype=dtype, copy=True)


class PyTorch(Library):
    package = "torch"

    def use_threads(self, count: int) -> None:
        self.module.set_num_threads(count)

    def spellings(self, dtype: str) -> dict[str, Function]:
        torch, kind = self.module, getattr(self.module, dtype)
        return {
            "astype": lambda x: x.to(kind),
            "conj": torch.conj_physical,  # torch.conj only sets a flag
            "cumulative_sum": torch.cumsum,
            "dirichlet": lambda alpha, samples: torch.distributions.Dirichlet(alpha).sample(
                [samples]
            ),
            "concat": lambda *parts, axis: torch.cat(parts, axis),
            "index_add": lambda x, index, value: torch.index_add(x, 0, index, value),
            "max": torch.amax,
            "rand": lambda size: torch.rand(size, dtype=kind),
            "randn": lambda size: torch.randn(size, dtype=kind),
            "searchsorted": lambda x, y: torch.searchsorted(torch.sort(x).values, y),
            "sort": lambda x: torch.sort(x).values,
            "transposed_copy": lambda x: x.mT.reshape(-1),
            "var": partial(torch.var, correction=0),
        }

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        return self.module.tensor(values, dtype=getattr(self.module, dtype))

    def to_numpy(self, tensor: Any) -> NDArray[Any]:
        wide = tensor.float() if tensor.dtype == self.module.bfloat16 else tensor
        return np.asarray(wide.resolve_conj().numpy())

    def require_gradient(self, tensor: Any) -> None:
        tensor.requires_grad = True

    def gradients(self, result: Any, tensors: list[Any], cotangents: list[Any] | None) -> Any:
        return self.module.autograd.grad(result, tensors, cotangents)


class Jax(Library):
    package = "jax"

    def __init__(self) -> None:
        super().__init__()
        self.module.config.update("jax_enable_x64", True)
        self.namespace = import_module("jax.numpy")

    def spellings(self, dtype: str) -> dict[str, Function]:
        jax, jnp, special = self.module, self.namespace, import_module("jax.scipy.special")
        return {
            "astype": lambda x: x.astype(dtype),
            "bmm": jnp.matmul,
            "concat": lambda *parts, axis: jnp.concat(parts, axis=axis),
            "digamma": special.digamma,
            "dirichlet": lambda key, alpha, samples: jax.random.dirichlet(
                key, alpha, (samples,), dtype
            ),
            "erf": special.erf,
            "index_add": lambda x, index, value: x.at[index].add(value),
            "lgamma": special.gammaln,
            "logsumexp": special.logsumexp,
            "rand": lambda key, size: jax.random.uniform(key, (size,), dtype),
            "randn": lambda key, size: jax.random.normal(key, (size,), dtype),
            "sigmoid": jax.nn.sigmoid,
            "softmax": jax.nn.softmax,
            "topk": lambda x, k: jax.lax.top_k(x, k)[0],
            "transposed_copy": lambda x: x.mT.reshape(-1),
        }

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        return self.namespace.array(values.astype(numpy_dtype(dtype)))

    def prepare(self, cell: Cell) -> Callable[[], Any]:
        # JAX has no views, so it compiles them into the call.
        function = self.function(cell) if cell.is_random else self.on_views(cell)
        # The key is an argument, so that compiling cannot turn the samples into a constant.
        arguments = ([self.module.random.key(0)] if cell.is_random else []) + self.tensors(cell)
        if cell.operator in STEPS:
            gradients = self.module.grad(function, range(sum(spec.trained for spec in cell.inputs)))
            # JAX's gradient is the conjugate of the others'.
            step = self.module.jit(lambda *inputs: [g.conj() for g in gradients(*inputs)])
            return lambda: step(*arguments)[0].block_until_ready()
        if cell.backward:

            def both_passes(*inputs: Any) -> Any:
                result, pull_back = self.module.vjp(function, *inputs[:-1])
                return [g.conj() for g in pull_back(inputs[-1].conj())], result

            passes = self.module.jit(both_passes)
            return lambda: passes(*arguments)[0][0].block_until_ready()
        # A result whose size depends on the data cannot be compiled.
        jitted = function if cell.operator == "mask_select" else self.module.jit(function)
        return lambda: jitted(*arguments).block_until_ready()


class Paddle(Library):
    package = "paddle"

    def __init__(self) -> None:
        super().__init__()
        self.module.set_device("cpu")

    def use_threads(self, count: int) -> None:
        self.module.base.core.set_num_threads(count)

    def spellings(self, dtype: str) -> dict[str, Function]:
        paddle = self.module
        return {
            "astype": lambda x: x.astype(dtype),
            "concat": lambda *parts, axis: paddle.concat(parts, axis),
            "cumulative_sum": paddle.cumsum,
            "dirichlet": lambda alpha, samples: paddle.distribution.Dirichlet(alpha).sample(
                [samples]
            ),
            "rand": lambda size: paddle.rand([size], dtype),
            "randn": lambda size: paddle.randn([size], dtype),
            "sigmoid": paddle.nn.functional.sigmoid,
            "softmax": paddle.nn.functional.softmax,
            "take": paddle.gather,
            "transposed_copy": lambda x: x.T.contiguous().reshape([-1]),
            "var": partial(paddle.var, unbiased=False),
        }

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        return self.module.to_tensor(values).astype(dtype)

    def to_numpy(self, tensor: Any) -> NDArray[Any]:
        widened = tensor.astype("float32") if tensor.dtype == self.module.bfloat16 else tensor
        return np.asarray(widened.numpy())


class NumPy(Library):
    """With SciPy. On float64 and complex128 inputs it is also the reference."""

    package = "numpy"

    def spellings(self, dtype: str) -> dict[str, Function]:
        special, random = import_module("scipy.special"), np.random.default_rng(0)
        kind: Any = numpy_dtype("complex64" if dtype == "complex32" else dtype)

        def index_add(x: Any, index: Any, value: Any) -> Any:
            out = x.copy()
            np.add.at(out, index, value)
            return out

        return {
            "astype": lambda x: x.astype(kind),
            "bmm": np.matmul,
            "concat": lambda *parts, axis: np.concatenate(parts, axis),
            "cumulative_sum": np.cumsum,
            "digamma": special.digamma,
            "dirichlet": lambda alpha, samples: random.dirichlet(alpha, samples).astype(
                kind, copy=False
            ),
            "erf": special.erf,
            "index_add": index_add,
            "lgamma": special.gammaln,
            "logsumexp": special.logsumexp,
            "pow": np.power,
            "rand": partial(random.random, dtype=kind),
            "randn": partial(random.standard_normal, dtype=kind),
            "sigmoid": special.expit,
            "softmax": special.softmax,
            "topk": lambda x, k: np.sort(np.partition(x, -k)[:, -k:])[:, ::-1],
            "transposed_copy": lambda x: x.T.reshape(-1),
        }

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        return values.astype(numpy_dtype(dtype))


LIBRARIES: dict[str, type[Library]] = {
    "Argand": Argand,
    "PyTorch": PyTorch,
    "JAX": Jax,
    "Paddle": Paddle,
    "NumPy": NumPy,
}


def installed() -> list[str]:
    return [name for name, library in LIBRARIES.items() if find_spec(library.package)]
