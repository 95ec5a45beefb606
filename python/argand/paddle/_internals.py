"""The names in Paddle's internal modules that its tests import, by the module's path."""

import contextlib
import functools
from typing import Any

from .. import _core
from . import _creation, _mode, _names, _places, _program, _state
from . import _test_helpers as helpers
from ._adapter import adapt
from ._arguments import number
from ._bits import DataType, VarDesc, VarType, to_dtype
from ._errors import not_offered
from ._executor import Executor


def _fill_constant(shape: Any, dtype: Any, value: Any, force_cpu: bool = False) -> Any:
    filled = _creation.full(shape, float(value) if isinstance(value, str) else number(value), dtype)
    return filled.to("cpu") if force_cpu else filled


def _gaussian(shape: Any, mean: float = 0, std: float = 1, seed: int = 0, dtype: Any = None) -> Any:
    if seed:
        raise NotImplementedError(not_offered("gaussian's own seed"))
    return _creation.randn(shape, dtype=dtype) * std + mean


def _dtype_name(dtype: Any) -> str:
    return to_dtype(dtype).name.replace("bfloat16", "uint16")


def _c_operator(name: str) -> Any:
    # The kernels are written with the adapter's public functions, so they load after it.
    from ._c_ops import find

    return find(name)


def _from(module: Any, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _all(names: str, value: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), value)


_SCOPE = helpers.Scope()
_SCOPES = {"Scope": helpers.Scope, "scope_guard": helpers.no_guard, "global_scope": lambda: _SCOPE}
_PROGRAMS = _from(_program, "Program Variable program_guard")
_PROGRAMS |= _from(_program, "default_main_program default_startup_program")
_DTYPES = {
    "DataType": DataType,
    "VarDesc": VarDesc,
    "vartype_to_datatype": {code: to_dtype(code) for code in VarType},
    "paddle_type_to_proto_type": {to_dtype(code): code for code in VarType},
    "convert_np_dtype_to_dtype_": to_dtype,
    "convert_np_dtype_to_proto_type": lambda dtype: VarType.of(to_dtype(dtype)),
    "convert_to_proto_type": lambda dtype: VarType.of(to_dtype(dtype)),
}
_FRAMEWORK = {
    **_PROGRAMS,
    **_DTYPES,
    **_from(_state, "get_flags set_flags"),
    **_all("in_dygraph_mode in_dynamic_mode", _mode.in_dynamic_mode),
    **_all("in_dynamic_or_pir_mode use_pir_api", lambda: True),
    **_all("_current_expected_place _current_expected_place_", lambda: Executor().place),
    "in_pir_mode": helpers.in_static_mode,
    "_dygraph_guard": lambda tracer: _mode.switched(static=tracer is None),
    "name_scope": helpers.no_guard,
    "grad_var_name": "{}@GRAD".format,
}
_CORE = {
    **_DTYPES,
    **_all("_set_prim_all_enabled _set_prim_forward_enabled", lambda enabled: None),
    **_all("_set_prim_backward_enabled set_prim_eager_enabled", lambda enabled: None),
    **_all("_is_fwd_prim_enabled _is_bwd_prim_enabled _is_all_prim_enabled", lambda: False),
    **_all("is_compiled_with_mkldnn is_compiled_with_onednn is_compiled_with_cinn", lambda: False),
    **_all("is_compiled_with_ipu is_compiled_with_custom_device", lambda *kind: False),
    **_all("Scope _Scope", helpers.Scope),
    "_set_eager_deletion_mode": lambda *options: None,
    **_from(_places, "Place CPUPlace CUDAPlace is_compiled_with_cuda is_compiled_with_rocm"),
    "get_all_op_protos": list,
    "op_support_gpu": lambda op_type: _places.is_compiled_with_cuda(),
    "supports_bfloat16": lambda: True,
}
_DYGRAPH = {
    "guard": _mode.guard,
    "switch_to_static_graph": functools.partial(helpers.in_mode, static=True),
}
MODULES: dict[str, dict[str, Any]] = {
    "_C_ops": {"__getattr__": _c_operator},
    "base": {**_FRAMEWORK, **_SCOPES, "unique_name": _names},
    "base.core": _CORE,
    "base.data_feeder": {"convert_dtype": _dtype_name},
    "base.dygraph": _DYGRAPH,
    "base.dygraph.base": _DYGRAPH,
    "base.executor": {**_SCOPES, "Executor": Executor},
    "base.framework": _FRAMEWORK,
    "base.libpaddle": _CORE,
    "base.wrapped_decorator": {"signature_safe_contextmanager": contextlib.contextmanager},
    "core": _CORE,
    "framework": _FRAMEWORK
    | _from(_core, "set_default_dtype")
    | _from(_state, "get_default_dtype"),
    "framework.random": _from(_state, "seed") | {"_manual_program_seed": _state.seed},
    "framework.dtype": _DTYPES | dict(_core.dtypes),
    "pir": {**_PROGRAMS, "Value": _program.Variable},
    "pir.core": _PROGRAMS | _DTYPES,
    "pir_utils": {
        **_all("IrGuard OldIrGuard", helpers.ir_guard),
        **_all("DygraphPirGuard DygraphOldIrGuard", helpers.no_guard),
        **_all("test_with_pir_api test_with_old_ir test_with_dygraph_pir", lambda test: test),
    },
    "static": {**_SCOPES, "name_scope": helpers.no_guard},
    "tensor": {"fill_constant": adapt(_fill_constant, "argand.paddle.tensor", "fill_constant")},
    "tensor.random": {"gaussian": adapt(_gaussian, "argand.paddle.tensor.random", "gaussian")},
    "utils.environments": {
        "BooleanEnvironmentVariable": helpers.BooleanEnvironmentVariable,
        "EnvironmentVariableGuard": helpers.environment_guard,
    },
}
# Out of scope, but imported at the top of files whose other tests are not.
_PLACEHOLDERS = {
    "autograd.backward_utils": "ValueDict ValueSet",
    "autograd.ir_backward": "grad",
    "base.backward": "append_backward gradients _append_grad_suffix_ _as_list",
    "base.framework": "OpProtoHolder",
    "base.layer_helper": "LayerHelper",
    "base.proto": "framework_pb2",
    "static.amp": "amp_nn",
    "static.amp.fp16_utils": "_keep_layer_norm_scale_bias_to_fp32",
    "inference": "Config create_predictor",
    "_legacy_C_ops": "",
}
for _path, _listed in _PLACEHOLDERS.items():
    MODULES[_path] = MODULES.get(_path, {}) | {
        name: helpers.placeholder(f"paddle.{_path}.{name}") for name in _listed.split()
    }
