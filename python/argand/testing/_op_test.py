"""OpTest, with Paddle's contract."""

import inspect
import random
import sys
import unittest
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from .. import _core
from .._arrays import to_tensor
from .._core import DType, Tensor, ops
from .._dtypes import bfloat16
from .._precision import is_complex, is_inexact, real_of
from ..distribution import Dirichlet
from ._compare import TOLERANCES, Array, assert_close
from ._forms import EAGER, chosen_forms, in_form, label_of
from ._gradcheck import check_same_gradients, gradcheck, gradients

# Paddle's names for operators, where they differ from Argand's.
OPERATORS: dict[str, Any] = {
    "cast": "astype",
    "dirichlet": lambda alpha: Dirichlet(alpha).sample(),
    "elementwise_add": "add",
    "elementwise_div": "divide",
    "elementwise_mul": "multiply",
    "elementwise_sub": "subtract",
    "flatten_contiguous_range": "flatten",
    "matmul_v2": "matmul",
    "reduce_sum": "sum",
    "reshape2": "reshape",
    "transpose2": "permute_dims",
}
# Attributes that choose among Paddle's kernels, and outputs that only carry its bookkeeping.
BACKEND_HINTS = ("use_cudnn", "use_mkldnn", "use_onednn")
BOOKKEEPING = ("XShape",)

Names = str | Sequence[str]
Outputs = dict[str, Tensor]


def _values(array: Any) -> Array:
    """A uint16 array stands for bfloat16 bits."""
    values: Array = np.asarray(array)
    return values.view(ml_dtypes.bfloat16) if values.dtype == np.uint16 else values


def _named(name: str, value: Any) -> list[tuple[str, Array]]:
    """An input or output is an array, or a list of (name, array) pairs."""
    pairs = (
        value
        if isinstance(value, list) and value and isinstance(value[0], tuple)
        else [(name, value)]
    )
    return [(pair[0], _values(pair[1])) for pair in pairs]


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _mean_cotangents(outputs: Sequence[Tensor]) -> list[Tensor]:
    """Those of the mean of the outputs' means, which is Paddle's loss."""
    return [ops.full_like(out, 1 / max(out.size * len(outputs), 1)) for out in outputs]


def _compare_gradient(
    got: Tensor, expected: Array, rtol: float | None, atol: float | None, name: str
) -> None:
    if atol is None:
        # A mean's gradient is small, so a fixed absolute tolerance would pass anything.
        scale = float(np.abs(expected).max(initial=0))
        atol = TOLERANCES[real_of(got.dtype).name][1] * min(scale, 1)
    assert_close(got.to("cpu"), expected, rtol=rtol, atol=atol, name=name)


class OpTest(unittest.TestCase):
    """Set `op_type`, `python_api`, `inputs`, `attrs` and `outputs`, then call the checks.

    Inputs, then attributes, fill the parameters of `python_api`, or else of the operator that
    `op_type` names. `dtype` is inferred from the inputs unless it is set; set it to test a dtype
    that NumPy lacks, such as complex32. Every check runs eagerly, and also as a traced graph with
    `check_pir`, decomposed with `check_prim` or `check_prim_pir`, and fused with `check_cinn`.
    """

    op_type: str
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    check_pir_onednn = False
    enable_cinn = True

    @classmethod
    def setUpClass(cls) -> None:
        """Seeds the generators for the class, and puts them back after it."""
        cls.addClassCleanup(np.random.set_state, np.random.get_state())
        cls.addClassCleanup(random.setstate, random.getstate())
        cls.addClassCleanup(_core.set_rng_state, *_core.get_rng_state())
        np.random.seed(123)
        random.seed(124)
        _core.set_rng_state(125, 0)

    @staticmethod
    def np_dtype_to_base_dtype(array: Any) -> Any:
        return array

    def skip_cinn(self) -> None:
        """Makes `check_cinn=True` not apply to this test."""
        self.enable_cinn = False

    def _forms(self, options: dict[str, Any]) -> list[str]:
        return chosen_forms(options, fuses=self.enable_cinn)

    def _needs_differences(self, inputs: Sequence[Tensor]) -> bool:
        return True

    def _tensor(self, array: Array, place: Any) -> Tensor:
        tensor = to_tensor(array, place=place)
        declared = getattr(self, "dtype", None)
        if declared is None or not is_inexact(tensor.dtype):
            return tensor
        dtype: DType = _core.to_dtype(declared)
        dtype = bfloat16 if dtype.name == "uint16" else dtype
        same_kind = is_inexact(dtype) and is_complex(dtype) == is_complex(tensor.dtype)
        return tensor.astype(dtype) if same_kind else tensor

    def _input_tensors(self, place: Any) -> dict[str, Tensor]:
        return {
            name: self._tensor(array, place)
            for slot, value in self.inputs.items()
            for name, array in _named(slot, value)
        }

    def _function(self) -> Callable[..., Any]:
        for attribute in ("python_api", "public_python_api"):
            # Read without binding, so that a function set on the class stays a function.
            if function := inspect.getattr_static(self, attribute, None):
                return function  # type: ignore[no-any-return]
        found = OPERATORS.get(self.op_type, self.op_type)
        if isinstance(found, str):
            found = getattr(ops, found, None) or getattr(sys.modules["argand"], found, None)
        if not callable(found):
            raise ValueError(f"OpTest: no operator is named '{self.op_type}'; set python_api")
        return found  # type: ignore[no-any-return]

    def _slots(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        """The tensor, or list of tensors, for each key of `inputs`."""
        slots: dict[str, Any] = {}
        for slot, value in self.inputs.items():
            names = [name for name, _ in _named(slot, value)]
            is_list = isinstance(value, list) and names != [slot]
            slots[slot] = [tensors[name] for name in names] if is_list else tensors[slot]
        return slots

    def _expected(self, no_check_set: Collection[str] | None) -> dict[str, Array]:
        return {
            name: array
            for slot, value in self.outputs.items()
            if slot not in (*BOOKKEEPING, *(no_check_set or ()))
            for name, array in _named(slot, value)
        }

    def _run(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """The outputs, by their names."""
        arguments = list(self._slots(tensors).values())
        function = self._function()
        attributes = {k: v for k, v in getattr(self, "attrs", {}).items() if k not in BACKEND_HINTS}
        parameters = list(inspect.signature(function).parameters.values())[len(arguments) :]
        keywords = {}
        unnamed = [key for key in attributes if key not in {p.name for p in parameters}]
        for parameter in parameters:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            key = parameter.name if parameter.name in attributes or not unnamed else unnamed.pop(0)
            if key in attributes and parameter.kind is parameter.POSITIONAL_ONLY:
                arguments.append(attributes[key])
            elif key in attributes:
                keywords[parameter.name] = attributes[key]
        result = function(*arguments, **keywords, **{key: attributes[key] for key in unnamed})
        results = [result] if isinstance(result, Tensor) else list(result)
        slots = getattr(self, "python_out_sig", None) or [
            s for s in self.outputs if s not in BOOKKEEPING
        ]
        names = [name for slot in slots for name, _ in _named(slot, self.outputs[slot])]
        return dict(zip(names, results, strict=False))

    def _results(self, place: Any, options: dict[str, Any]) -> Iterator[tuple[str, Outputs]]:
        """The outputs of each form that the options ask for, with a label for its failures."""
        dtypes: dict[str, DType] = {}
        for form in self._forms(options):
            label = label_of(self.op_type, form)
            # Each form gets its own inputs, since an operator may write to them.
            results = in_form(self._run, form, label)(self._input_tensors(place))
            for name, result in results.items():
                eager = dtypes.setdefault(name, result.dtype)
                self.assertIs(
                    result.dtype, eager, f"{label}: {name} differs from eager mode's dtype"
                )
            yield label, {name: result.detach().to("cpu") for name, result in results.items()}

    def check_output(self, *args: Any, **options: Any) -> None:
        """`check_output_with_place` on the CPU."""
        self.check_output_with_place(None, *args, **options)

    def check_output_with_place(
        self,
        place: Any,
        atol: float | None = None,
        rtol: float | None = None,
        no_check_set: Collection[str] | None = None,
        equal_nan: bool = False,
        **options: Any,
    ) -> None:
        """Compares the results with `outputs`. Tolerances follow the dtype unless given."""
        expected = self._expected(no_check_set)
        for form_label, results in self._results(place, options):
            for name, array in expected.items():
                label = f"{form_label}: {name}"
                self.assertIn(name, results, f"{label} was not returned")
                assert_close(
                    results[name], array, atol=atol, rtol=rtol, equal_nan=equal_nan, name=label
                )

    def check_output_customized(
        self, checker: Callable[[list[Array]], None], custom_place: Any = None, **options: Any
    ) -> None:
        """Calls `checker` with the results as NumPy arrays, bfloat16 ones as uint16 bits."""
        for label, results in self._results(custom_place, options):
            arrays = [
                out.numpy().view(np.uint16) if out.dtype is bfloat16 else out.numpy()
                for out in results.values()
            ]
            try:
                checker(arrays)
            except AssertionError as error:
                raise AssertionError(f"{label}: {error}") from error

    def check_output_with_place_customized(
        self, checker: Callable[[list[Array]], None], place: Any, **options: Any
    ) -> None:
        """`check_output_customized` on a device."""
        self.check_output_customized(checker, place, **options)

    def check_grad(self, *args: Any, **options: Any) -> None:
        """`check_grad_with_place` on the CPU."""
        self.check_grad_with_place(None, *args, **options)

    def check_grad_with_place(
        self,
        place: Any,
        inputs_to_check: Names,
        output_names: Names,
        no_grad_set: Collection[str] | None = None,
        numeric_grad_delta: float | None = None,
        in_place: bool = False,
        max_relative_error: float | None = None,
        user_defined_grads: Sequence[Any] | None = None,
        user_defined_grad_outputs: Any = None,
        atol: float | None = None,
        **options: Any,
    ) -> None:
        """Checks the gradients with `gradcheck`, or against `user_defined_grads` if given.

        Those are of the mean of the outputs' means, unless `user_defined_grad_outputs` gives the
        cotangents. `numeric_grad_delta` has no effect: the step is scaled to each element.
        Differences are taken eagerly on the CPU; graphs and other places are compared with that.
        """
        forms = self._forms(options)
        tensors = self._input_tensors(place)
        checked = [name for name in _listed(inputs_to_check) if name not in (no_grad_set or ())]
        if unknown := [name for name in checked if name not in tensors]:
            raise ValueError(f"OpTest: '{unknown[0]}' is not one of the inputs {list(tensors)}")
        # The checked inputs come first, so gradients come in the order of their names.
        names = checked + [name for name in tensors if name not in checked]
        inputs = [tensors[name] for name in names]
        for name in checked:
            tensors[name].requires_grad = True

        def function(*arguments: Tensor) -> list[Tensor]:
            results = self._run(dict(zip(names, arguments, strict=True)))
            return [results[name] for name in _listed(output_names)]

        cotangents = None
        if (given := user_defined_grad_outputs) is not None:
            cotangents = [
                self._tensor(_values(g), place)
                for g in (given if isinstance(given, list) else [given])
            ]
        for form in forms:
            label = label_of(self.op_type, form)
            formed = in_form(function, form, label)
            if user_defined_grads is not None:
                found = gradients(formed, inputs, cotangents or _mean_cotangents(formed(*inputs)))
                for name, got, wanted in zip(checked, found, user_defined_grads, strict=True):
                    name = f"{label}: gradient of {name}"
                    _compare_gradient(got, _values(wanted), max_relative_error, atol, name)
                continue
            shared: dict[str, Any] = {"rtol": max_relative_error, "name": label}
            by_differences = form == EAGER and self._needs_differences(inputs)
            if by_differences:
                gradcheck(
                    function,
                    [to_tensor(x, None, "cpu", x.stop_gradient) for x in inputs],
                    grad_outputs=cotangents and [c.to("cpu") for c in cotangents],
                    **shared,
                )
            if not by_differences or any(str(x.device) != "cpu" for x in inputs):
                check_same_gradients(formed, inputs, function, grad_outputs=cotangents, **shared)
