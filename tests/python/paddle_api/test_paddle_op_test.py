"""What Paddle's operator tests rely on: OpTest's binding, `_C_ops` and the internal modules."""

import importlib

import numpy as np
import pytest

import argand.paddle as paddle
from argand.paddle import _c_ops
from argand.paddle._internals import MODULES
from argand.paddle._op_test import OpTest as Base
from argand.paddle._op_test import check_out_dtype

X = np.arange(1.0, 7).reshape(2, 3)
F = paddle.nn.functional


def case(op_type, inputs, attrs, outputs, python_api=None):
    made = Base()
    vars(made).update(
        op_type=op_type, inputs=inputs, attrs=attrs, outputs=outputs, python_api=python_api
    )
    return made


@pytest.mark.parametrize("python_api", [None, paddle.repeat_interleave])
def test_attributes_bind_in_any_order(python_api):
    outputs = {"Out": X.repeat(2, 1)}
    made = case("repeat_interleave", {"X": X}, {"dim": 1, "Repeats": 2}, outputs, python_api)
    made.check_output(check_pir=True)
    made.check_grad(["X"], "Out", check_pir=True)


def test_a_wrapper_is_filled_by_position():
    def wrapper(a, b, c, d):
        return paddle.sum(a, b, c, d)

    attrs = {"keep_dim": True, "dim": [1]}
    case("reduce_sum", {"X": X}, attrs, {"Out": X.sum(1, keepdims=True)}, wrapper).check_output()


def test_an_input_overrides_its_attribute():
    inputs = {"Shape": np.array([3, 2], "int32"), "X": X}
    made = case("reshape2", inputs, {"shape": [6]}, {"Out": X.reshape(3, 2)}, paddle.reshape)
    made.check_output(check_pir=True, check_cinn=True)


def test_older_attributes():
    inputs = {"X": X, "Y": X[:, 0]}
    case("elementwise_add", inputs, {"axis": 0}, {"Out": X + X[:, :1]}).check_output()
    case("reduce_max", {"X": X}, {"dim": [0], "reduce_all": True}, {"Out": 6.0}).check_output()
    code = int(paddle.base.core.VarDesc.VarType.INT32)
    case("cast", {"X": X / 2}, {"out_dtype": code}, {"Out": X // 2}).check_output()


def test_the_kernel_gives_the_outputs_that_the_function_lacks():
    def wrapper(x, scale, bias, epsilon=0, begin_norm_axis=1):
        return F.layer_norm(x, [3], scale, bias, epsilon)

    outputs = {"Y": (X - X.mean(1, keepdims=True)) / X[0].std(), "Mean": X.mean(1)}
    made = case("layer_norm", {"X": X}, {"epsilon": 0.0}, outputs, wrapper)
    made.check_output()
    outputs["Mean"] += 1
    with pytest.raises(AssertionError, match="Mean"):
        made.check_output()


@pytest.mark.parametrize("attrs", [{"reverse": True}, {"unheard_of": 1}])
def test_an_ignored_attribute_fails_the_gradient_check(attrs):
    outputs = {"Out": X[:, ::-1].cumsum(1)[:, ::-1]}
    made = case("cumsum", {"X": X}, {"axis": 1} | attrs, outputs, paddle.cumsum)
    with pytest.raises(AssertionError, match="elements are wrong"):
        made.check_grad(["X"], "Out")


@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-4), ("float32", 1e-4), ("f2", 0.1)])
def test_wrong_outputs_fail_whatever_rtol_is(dtype, error):
    made = case("abs", {"X": X.astype(dtype)}, {}, {"Out": X * (1 + error)})
    with pytest.raises(AssertionError, match="elements are wrong"):
        made.check_output(rtol=1)


def test_c_ops():
    x = paddle.to_tensor(X)
    assert paddle._C_ops.cumsum(x, 1, False, True, True).tolist() == [[5, 3, 0], [11, 6, 0]]
    assert paddle._C_ops.matmul(x, x, False, True).tolist() == (X @ X.T).tolist()
    with pytest.raises(NotImplementedError, match="reduce_all=True"):
        paddle._C_ops.logsumexp(x, [0], False, True)
    with pytest.raises(AttributeError, match="quantisation"):
        _c_ops.find("fake_quantize_abs_max")


def test_network_kernels():
    x, ops = paddle.to_tensor(np.arange(16.0).reshape(1, 1, 4, 4)), paddle._C_ops
    options = [2, 2], [2, 2], [0, 0], False, True
    assert ops.pool2d(x, *options, "NCHW", "avg").flatten().tolist() == [2.5, 4.5, 10.5, 12.5]
    last = x.transpose([0, 2, 3, 1])
    assert ops.pool2d(last, *options, "NHWC", "max").flatten().tolist() == [5, 7, 13, 15]
    pooled, mask = ops.max_pool2d_with_index(x, *options[:3])
    assert ops.unpool(pooled, mask, *options[:3]).sum().item() == 40
    assert ops.conv2d(x, x, [1, 1], [0, 0], "VALID").item() == (x * x).sum().item()
    assert ops.nearest_interp(x, None, None, None, "NCHW", 0, 2, 2).shape == [1, 1, 2, 2]
    assert ops.pad(x[0, 0], [1, 0, 0, 2], 0.0).shape == [5, 6]
    assert ops.group_norm(x, None, None, 0.0, 1).square().mean().item() == pytest.approx(1)
    logits, label = paddle.to_tensor(X), paddle.to_tensor([[2], [-100]])
    _, loss = ops.cross_entropy_with_softmax(logits, label)
    assert loss.flatten().tolist() == pytest.approx([np.log(np.exp(X[0]).sum()) - 3, 0])
    assert ops.nll_loss(logits, label.flatten())[1].item() == 1
    halves = ops.sigmoid_cross_entropy_with_logits(logits * 0, logits * 0, None, True)
    assert halves.sum().item() == pytest.approx(np.log(2))


@pytest.mark.parametrize("path", MODULES)
def test_internal_modules(path):
    module = importlib.import_module(f"argand.paddle.{path}")
    assert all(hasattr(module, name) for name in MODULES[path])


def test_a_placeholder_refuses():
    with pytest.raises(NotImplementedError, match="append_backward is not offered"):
        paddle.base.backward.append_backward(None)


def test_static_helpers():
    with paddle.pir_utils.IrGuard():
        assert paddle.framework.in_pir_mode()
        x = paddle.nn.ReLU()(paddle.tensor.fill_constant([2], "float32", -1))
        paddle.exp(x, name="result")
        assert paddle.static.Executor().run(fetch_list=["result"])[0].tolist() == [1, 1]
    assert paddle.in_dynamic_mode()
    check_out_dtype(paddle.exp, [([2],)], ["float32", "float64"])
    with pytest.raises(ValueError, match="expected float32, but got bool"):
        check_out_dtype(paddle.isnan, [([2],)], ["float32"])


def test_tensors_serve_as_numbers():
    x, one = paddle.to_tensor(X), paddle.to_tensor([1])
    assert paddle.topk(x, one)[0].tolist() == [[3], [6]]
    assert paddle.concat([x, x], axis=one).shape == [2, 6]
    assert paddle.uniform([one, 2]).shape == [1, 2]
    assert paddle.allclose(x, x * 1.01, paddle.to_tensor([0.1]))
    with pytest.raises(TypeError):
        paddle.allclose(x, x, paddle.to_tensor([0.1], stop_gradient=False))
