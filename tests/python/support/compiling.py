"""A PyTorch program under the backend, beside itself in eager mode."""

import contextlib
import copy
from unittest import mock

import torch
from torch.utils._pytree import tree_leaves

from argand.torch import _report, _segment
from argand.torch._nodes import name_of


@contextlib.contextmanager
def watching():
    """Gives the names of the operators that Argand runs, and the errors that it meets."""
    names, errors, lower = set(), [], _segment.lower

    def noting(node, *args):
        names.add(name_of(node))
        return lower(node, *args)

    with (
        mock.patch.object(_segment, "lower", noting),
        mock.patch.object(_report.Report, "note_failure", lambda _, node, e: errors.append(e)),
    ):
        yield names, errors


def layout_of(x):
    """The stride of an axis of one element means nothing."""
    strides = [step for step, size in zip(x.stride(), x.shape, strict=True) if size > 1]
    return x.dtype, x.shape, strides if x.numel() else None, x.is_conj(), x.is_neg()


def outcome(function, args, module=None):
    """The results, and then the arguments, buffers and gradients that the call leaves."""
    torch.manual_seed(1)
    results = [x for x in tree_leaves(function(*args)) if isinstance(x, torch.Tensor)]
    state = [x for x in tree_leaves(args) if isinstance(x, torch.Tensor)]
    state += [*module.parameters(), *module.buffers()] if module else []
    outputs, inputs = ([x for x in group if x.requires_grad] for group in (results, state))
    seeds = [torch.randn(x.shape, dtype=x.dtype) for x in outputs]
    found = torch.autograd.grad(outputs, inputs, seeds, materialize_grads=True) if outputs else []
    return results, [*state, *found]


def agrees(function, *args, tolerance=1e-4, **options):
    """Checks values, gradients, layouts and writes. Gives the operators that Argand ran."""
    is_module = isinstance(function, torch.nn.Module)
    eager, own = copy.deepcopy((function, args)), copy.deepcopy((function, args))
    compiled = torch.compile(own[0], backend="argand", **options)
    with watching() as (names, errors):
        # The second call is a replay.
        for _ in range(2):
            expected = outcome(*eager, eager[0] if is_module else None)
            found = outcome(compiled, own[1], own[0] if is_module else None)
            assert [layout_of(x) for x in found[0]] == [layout_of(x) for x in expected[0]]
            for x, y in zip(found[0] + found[1], expected[0] + expected[1], strict=True):
                is_exact = not (y.is_floating_point() or y.is_complex()) or not y.numel()
                scale = 0 if is_exact else max(y.abs().nan_to_num(0, 0).max().item(), 0.1)
                torch.testing.assert_close(x, y, rtol=0, atol=tolerance * scale, equal_nan=True)
    assert names and not errors
    return names
