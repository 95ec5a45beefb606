"""The OpTest that Paddle's tests get: it binds by Paddle's signatures, with Paddle's tolerances."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from .. import testing
from .._arrays import to_tensor
from .._core import DType, Tensor
from ..testing._compare import Array, assert_close, widened
from ..testing._op_test import BACKEND_HINTS, Names, Outputs, _listed, _named
from . import _binding, _c_ops, _mode
from ._bits import to_dtype, to_numpy
from ._places import get_device, place_of
from ._signatures import BY_OP_TYPE, OWN_GRADIENT_TOLERANCE, OWN_OUTPUT_TOLERANCE, Signature

# The relative tolerance, and the least absolute one, of the 16-bit dtypes.
HALVES = {"float16": 1e-3, "bfloat16": 1e-2}
# Attributes that only choose among Paddle's ways to compute the same result.
HINTS = (*BACKEND_HINTS, "mkldnn_data_type", "exhaustive_search", "in_dtype", "force_cpu")


def _modernized(op_type: str, inputs: dict[str, Any], attributes: dict[str, Any]) -> None:
    """Rewrites the attributes that only the older form of an operator has."""
    if op_type.startswith("reduce_") and attributes.pop("reduce_all", False):
        attributes["dim"] = []
    if op_type.startswith("elementwise_") and (axis := attributes.pop("axis", -1)) != -1:
        # The shorter operand's axes start at `axis`.
        short, long = sorted(("X", "Y"), key=lambda name: inputs[name].ndim)
        ones = [1] * (inputs[long].ndim - inputs[short].ndim - axis)
        inputs[short] = inputs[short].reshape([*inputs[short].shape, *ones])


class OpTest(testing.OpTest):
    """Runs `python_api`, and the operator's kernel for the outputs that it does not give."""

    dtype: Any = None
    # What the present check reads, and whether it leaves `python_api` out.
    _wanted: Collection[str] = ()
    _kernel_only = False
    # Whether the last run left out an input or attribute.
    _ignored = False

    def _get_places(self) -> list[Any]:
        return [place_of(get_device())]

    def _has_dtype(self, name: str) -> bool:
        return self.dtype is not None and to_dtype(self.dtype).name == name

    def _needs_differences(self, inputs: Sequence[Tensor]) -> bool:
        """As in Paddle, 16-bit gradients are only compared with those of a wider run."""
        return any(x.requires_grad and x.dtype.name not in HALVES for x in inputs)

    def _input_tensors(self, place: Any) -> dict[str, Tensor]:
        tensors = super()._input_tensors(place)
        if self.dtype is None and tensors:
            dtypes = [to_numpy(x).dtype for x in tensors.values()]
            self.dtype = max(dtypes, key=lambda dtype: (dtype.kind in "fc", dtype.itemsize))
        return tensors

    def is_bfloat16_op(self) -> bool:
        return self._has_dtype("bfloat16")

    def is_float16_op(self) -> bool:
        return self._has_dtype("float16")

    def _forms(self, options: dict[str, Any]) -> list[str]:
        self._kernel_only = not options.get("check_dygraph", True)
        signature = BY_OP_TYPE.get(self.op_type)
        # A fused graph cannot read an attribute from a tensor.
        reads = signature and any(
            name in self.inputs for names in signature.attributes for name in names
        )
        return [form for form in super()._forms(options) if not (reads and form == "fused")]

    def _tensor(self, array: Array, place: Any) -> Tensor:
        """As in Paddle, a NumPy dtype in `dtype` does not convert the inputs."""
        if isinstance(self.dtype, DType):
            return super()._tensor(array, place)
        return to_tensor(array, place=place)

    def _by_name(self, slots: list[str], result: Any) -> Outputs:
        keys = {key.lower(): key for key in self.outputs}
        results = list(result) if isinstance(result, list | tuple) else [result]
        names = []
        for slot in slots:
            key = keys.get(slot.lower())
            names += [name for name, _ in _named(key, self.outputs[key])] if key else [slot]
        flat = [x for item in results for x in (item if isinstance(item, list) else [item])]
        return {name: x for name, x in zip(names, flat, strict=False) if isinstance(x, Tensor)}

    def _run_by(self, signature: Signature, tensors: dict[str, Tensor]) -> Outputs:
        inputs = self._slots(tensors)
        attributes = {
            k: v for k, v in (getattr(self, "attrs", None) or {}).items() if k not in HINTS
        }
        _modernized(self.op_type, inputs, attributes)
        arguments = _binding.ordered(signature, inputs, attributes)
        self._ignored = bool(_binding.unknown(signature, inputs, attributes))
        found: Outputs = {}
        function = inspect.getattr_static(self, "python_api", None)
        if function and not (self._kernel_only and _c_ops.has(signature.name)):
            result, left = _binding.call(function, arguments, inputs | attributes)
            self._ignored |= bool(left)
            found = self._by_name(
                getattr(self, "python_out_sig", None) or signature.outputs, result
            )
        if not found or any(name not in found for name in self._wanted):
            found = self._by_name(signature.outputs, _c_ops.run(signature.name, arguments)) | found
        return found

    def _run(self, tensors: dict[str, Tensor]) -> Outputs:
        with _mode.switched(static=False):
            signature = BY_OP_TYPE.get(self.op_type)
            return self._run_by(signature, tensors) if signature else super()._run(tensors)

    def _check_half(self, name: str, got: Tensor, expected: Array, options: dict[str, Any]) -> None:
        """As in Paddle, the reference is a run in float32. `outputs` must be roughly right too."""
        tensors = self._input_tensors(None)
        wide = {k: x.astype("float32") if x.dtype.name in HALVES else x for k, x in tensors.items()}
        assert_close(got, self._run(wide)[name].detach().to("cpu").astype(got.dtype), **options)
        values = np.abs(widened(expected))
        largest = float(values[np.isfinite(values)].max(initial=0))
        assert_close(got, expected, **options | {"atol": options["atol"] + 0.02 * largest})

    def check_output(self, atol: float = 1e-5, *args: Any, **options: Any) -> None:
        """`check_output_with_place` on the default device."""
        self.check_output_with_place(None, atol, *args, **options)

    def check_output_with_place(
        self,
        place: Any,
        atol: float | None = None,
        rtol: float | None = None,
        no_check_set: Collection[str] | None = None,
        equal_nan: bool = False,
        **options: Any,
    ) -> None:
        """As in Paddle, the dtype decides `rtol`, and float64 gets no `atol`."""
        self._wanted = expected = self._expected(no_check_set)
        for label, results in self._results(place, options):
            for name, array in expected.items():
                self.assertIn(name, results, f"{label}: {name} was not returned")
                got = results[name]
                half = HALVES.get(got.dtype.name, 0)
                is_tight = got.dtype.name == "float64" and self.op_type not in OWN_OUTPUT_TOLERANCE
                limits: dict[str, Any] = {
                    "rtol": half or 1e-5,
                    "atol": 0 if is_tight else max(atol or 0, half),
                    "equal_nan": equal_nan,
                    "name": f"{label}: {name}",
                }
                try:
                    assert_close(got, array, **limits)
                except AssertionError:
                    if not half:
                        raise
                    self._check_half(name, got, array, limits)

    def check_output_customized(
        self, checker: Callable[[list[Any]], None], custom_place: Any = None, **options: Any
    ) -> None:
        """Gives the checker float16 results as the same numbers in float32.

        Paddle's checkers pass large samples to SciPy, which now counts them in the sample's own
        dtype, and so overflows float16.
        """

        def widening(arrays: list[Any]) -> None:
            checker([x.astype("float32") if x.dtype == "float16" else x for x in arrays])

        self._wanted = ()
        super().check_output_customized(widening, custom_place, **options)

    def check_grad_with_place(
        self, place: Any, inputs_to_check: Names, output_names: Names, *args: Any, **options: Any
    ) -> None:
        """If the call leaves an attribute out, the outputs are checked too, lest it mattered."""
        bound = inspect.signature(super().check_grad_with_place).bind_partial(
            place, inputs_to_check, output_names, *args
        )
        options |= bound.arguments
        self._wanted = _listed(output_names)
        self._kernel_only = not options.get("check_dygraph", True)
        tensors = self._input_tensors(place)
        self._run(tensors)
        if self._ignored:
            others = [k for k, v in self.outputs.items() if _named(k, v)[0][0] not in self._wanted]
            OpTest.check_output_with_place(
                self, place, 1e-5, None, others, True, check_dygraph=not self._kernel_only
            )
        dtypes = {tensors[name].dtype.name for name in _listed(inputs_to_check) if name in tensors}
        if dtypes == {"float64"} and self.op_type not in OWN_GRADIENT_TOLERANCE:
            options["max_relative_error"] = 1e-7
        elif options.get("max_relative_error") is None:
            options["max_relative_error"] = 0.03 if "bfloat16" in dtypes else 0.005
        super().check_grad_with_place(**options)
