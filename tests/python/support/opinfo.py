"""PyTorch's OpInfo samples, through the backend and in eager PyTorch."""

import itertools
import logging
import random
import warnings

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from argand import _core
from argand.torch import backend
from argand.torch._aten import UnsuitedError

from .compiling import layout_of, watching

# A result may differ by this share of its own size plus that of the largest one.
TOLERANCES = {16: 2e-2, 32: 2e-5, 64: 1e-10}
TRACING_ALONE = aot_autograd(fw_compiler=lambda graph, _: make_boxed_func(graph))
# Their results are not initialised.
UNDEFINED = ("empty", "new_empty", "resize")
OPERATORS = [info for info in op_db if not info.name.startswith("jiterator")]
# Tracing logs each error that it raises.
logging.getLogger("torch._subclasses.fake_tensor").setLevel(logging.CRITICAL)


class Case:
    """One sample, as a function of its tensors."""

    def __init__(self, info, sample, dtype):
        self.info, self.sample, self.dtype = info, sample, dtype
        self._leaves, self._structure = tree_flatten((sample.input, sample.args, sample.kwargs))
        self.tensors = [x for x in self._leaves if isinstance(x, torch.Tensor)]

    def __str__(self):
        return f"{self.info.full_name} in {self.dtype}: {self.sample.summary()}"

    def function(self, *tensors):
        remaining = iter(tensors)
        leaves = [next(remaining) if isinstance(x, torch.Tensor) else x for x in self._leaves]
        first, args, kwargs = tree_unflatten(leaves, self._structure)
        results = tree_leaves(self.info.op(first, *args, **kwargs))
        # Argand makes a view or a constant only for an operator that reads it.
        results = [x for x in results if isinstance(x, torch.Tensor)]
        return [*results, *(x.clone() for x in results)]

    def _copies(self):
        copies = []
        for x in self.tensors:
            storage = x.untyped_storage().clone()
            copy = x.new_empty(0).set_(storage, x.storage_offset(), x.shape, x.stride())
            copies.append((copy.conj() if x.is_conj() else copy).requires_grad_(x.requires_grad))
        return copies

    def _compiled(self, compiler, tensors):
        graph = torch.fx.Graph()
        inputs = tuple(graph.placeholder(f"x{place}") for place in range(len(tensors)))
        graph.output(graph.call_function(self.function, inputs))
        return compiler(torch.fx.GraphModule({}, graph), tensors)

    def run(self, compiler=None, widens=False):
        """The results, the operands afterwards and their gradients."""
        tensors = [_widened(x) if widens else x for x in self._copies()]
        function = self._compiled(compiler, tensors) if compiler else self.function
        if compiler is TRACING_ALONE:
            # Its first call has a fault, which the backend avoids.
            function(*self._copies())
        # Random OpInfos set this seed themselves, which tracing does not record.
        torch.manual_seed(42)
        results = function(*tensors)
        torch.manual_seed(0)
        outputs = [x for x in results[len(results) // 2 :] if x.requires_grad]
        inputs = [x for x in tensors if x.requires_grad]
        # They are exact in every dtype.
        seeds = [torch.randint(-8, 9, (2, *x.shape)) / 4 for x in outputs]
        seeds = [
            (torch.complex(*seed) if x.is_complex() else seed[0]).to(x.dtype)
            for x, seed in zip(outputs, seeds, strict=True)
        ]
        found = (
            torch.autograd.grad(outputs, inputs, seeds, materialize_grads=True) if outputs else []
        )
        return results[: len(results) // 2], [*results[len(results) // 2 :], *tensors, *found]

    def _compare(self, ours, theirs):
        layouts = [[layout_of(x) for x in results] for results, _ in (ours, theirs)]
        assert layouts[0] == layouts[1], layouts
        if self.info.name.startswith(UNDEFINED):
            return
        for place, (x, y) in enumerate(zip(ours[0] + ours[1], theirs[0] + theirs[1], strict=True)):
            assert x.dtype == y.dtype
            if not (y.numel() and _is_inexact(y.dtype)):
                torch.testing.assert_close(x, y)
                continue
            rtol = TOLERANCES[
                min(torch.finfo(t).bits for t in (y.dtype, self.dtype) if _is_inexact(t))
            ]
            x, y = _widened(x), _widened(y)
            atol = rtol * max(_largest(y), 1)
            if not torch.allclose(x, y, rtol, atol, equal_nan=True):
                # Eager mode has errors too. 64 bits decide, and twice those errors are allowed.
                truth = list(itertools.chain(*self.run(widens=True)))[place].to(y.dtype)
                atol = rtol * max(_largest(truth), 1) + 2 * _largest(y - truth)
                torch.testing.assert_close(x, truth, rtol=rtol, atol=atol, equal_nan=True)

    def check(self):
        """Raises if the backend differs from eager PyTorch. Gives the operators that Argand ran.

        Gives None if PyTorch's own tracing fails or differs, which no backend can mend.
        """
        with warnings.catch_warnings(action="ignore"):
            try:
                expected = self.run()
            except Exception:
                is_right = self._is_refused(backend) or not self._is_refused(TRACING_ALONE)
                assert is_right, f"{self}\nPyTorch refuses it"
                return set()
            with watching() as (names, errors):
                try:
                    self._compare(self.run(backend), expected)
                except Exception as error:
                    try:
                        self._compare(self.run(TRACING_ALONE), expected)
                    except Exception:
                        return None
                    raise AssertionError(f"{self}\n{error}") from error
        faults = [e for e in errors if not isinstance(e, UnsuitedError | _core.LinAlgError)]
        assert not faults, f"{self}\nfell back after {faults[0]!r}"
        return names

    def _is_refused(self, compiler):
        try:
            results, _ = self.run(compiler)
        except Exception:
            return True
        # The backend is meant to compute what eager mode lacks in this dtype.
        return compiler is backend and any(x.dtype == torch.complex32 for x in results)


def _is_inexact(dtype):
    return dtype.is_floating_point or dtype.is_complex


def _widened(x):
    if not _is_inexact(x.dtype):
        return x
    return (
        x.detach().to(torch.promote_types(x.dtype, torch.float64)).requires_grad_(x.requires_grad)
    )


def _largest(x):
    return x.abs().nan_to_num(0, 0).max().item()


def _is_dense(sample):
    leaves = tree_leaves((sample.input, sample.args, sample.kwargs))
    return all(x.layout == torch.strided for x in leaves if isinstance(x, torch.Tensor))


def cases(info, dtype, most=None):
    """The operator's samples, in a seeded order. With `most`, only the first few are made."""
    if not info.supports_dtype(dtype, "cpu"):
        return []
    torch.manual_seed(0)
    has_gradients = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
    samples = info.sample_inputs("cpu", dtype, requires_grad=has_gradients and _is_inexact(dtype))
    found = [Case(info, x, dtype) for x in filter(_is_dense, itertools.islice(samples, most))]
    random.Random(0).shuffle(found)
    return found


def refused_cases(info):
    """The calls that PyTorch's own tests expect to raise."""
    samples = (
        [wrong.sample_input for wrong in info.error_inputs("cpu")] if info.error_inputs_func else []
    )
    return [
        Case(info, x, torch.float32) for x in filter(_is_dense, samples) if "out" not in x.kwargs
    ]
