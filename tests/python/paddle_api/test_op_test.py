"""The founding operators under OpTest, at default tolerances, and OpTest's own failures."""

import numpy as np
import pytest
import scipy.special
import scipy.stats

import argand as ag
from argand.testing import OpTest, _forms, convert_float_to_uint16, convert_uint16_to_float


def uniform_complex(shape, dtype, low=1, high=5):
    return (np.random.uniform(low, high, shape) + 1j * np.random.uniform(low, high, shape)).astype(
        dtype
    )


FORMS = {
    "check_pir": "traced",
    "check_prim": "primitive",
    "check_prim_pir": "primitive",
    "check_cinn": "fused",
}
EVERY_FLAG = dict.fromkeys(FORMS, True)


class OutputAndGradient:
    def test_output(self):
        self.check_output(**EVERY_FLAG)

    def test_gradient(self):
        self.check_grad(list(self.inputs), "Out", **EVERY_FLAG)


class TestBmmComplex64(OutputAndGradient, OpTest):
    dtype = np.complex64

    def setUp(self):
        self.op_type, self.python_api = "bmm", ag.bmm
        x, y = uniform_complex((10, 3, 4), self.dtype), uniform_complex((10, 4, 2), self.dtype)
        self.inputs = {"X": x, "Y": y}
        self.outputs = {"Out": x.astype(np.complex128) @ y}


class TestBmmComplex128(TestBmmComplex64):
    dtype = np.complex128


class TestSqrtComplex64(OutputAndGradient, OpTest):
    array_dtype = np.complex64

    def setUp(self):
        self.op_type = "sqrt"
        x = uniform_complex((11, 17), self.array_dtype, -1, 1)
        # Close to zero and close to the branch cut, where a fixed step goes wrong.
        x[0, :3] = 1e-3 + 2e-3j, -0.75 + 1e-4j, -0.5 - 2e-4j
        self.inputs, self.outputs = {"X": x}, {"Out": np.sqrt(x.astype(np.complex128))}


class TestSqrtComplex128(TestSqrtComplex64):
    array_dtype = np.complex128


class TestSqrtComplex32(TestSqrtComplex64):
    dtype = "complex32"


class TestConj(OutputAndGradient, OpTest):
    python_api = ag.conj

    def setUp(self):
        self.op_type = "conj"
        x = uniform_complex((12, 14), np.complex64, 0, 1)
        self.inputs, self.outputs = {"X": x}, {"Out": np.conj(x)}

    def test_given_gradient(self):
        seed = uniform_complex((12, 14), np.complex64)
        self.check_grad(
            ["X"],
            "Out",
            user_defined_grads=[seed.conj()],
            user_defined_grad_outputs=[seed],
            **EVERY_FLAG,
        )


def as_float16(values):
    return np.asarray(values, np.float16)


class TestFlattenFloat16(OutputAndGradient, OpTest):
    narrow = staticmethod(as_float16)

    def setUp(self):
        self.op_type = "flatten_contiguous_range"
        x = self.narrow(np.random.random((3, 2, 5, 4)))
        self.inputs, self.attrs = {"X": x}, {"start_axis": 1, "stop_axis": 2}
        self.outputs = {"Out": x.reshape(3, 10, 4), "XShape": np.random.random(x.shape)}


class TestFlattenBfloat16(TestFlattenFloat16):
    narrow = staticmethod(convert_float_to_uint16)


class TestDigammaFloat16(OutputAndGradient, OpTest):
    narrow = staticmethod(as_float16)

    def setUp(self):
        self.op_type, self.python_api = "digamma", ag.digamma
        x = np.random.random((5, 32)) + 1
        self.inputs = {"X": self.narrow(x)}
        self.outputs = {"Out": self.narrow(scipy.special.psi(x))}


class TestDigammaBfloat16(TestDigammaFloat16):
    narrow = staticmethod(convert_float_to_uint16)


class TestDirichletFloat16(OpTest):
    narrow = staticmethod(as_float16)

    def test_distribution(self):
        self.op_type = "dirichlet"
        alpha = self.narrow(np.broadcast_to([1.0, 2.0], (100_000, 2)))
        self.inputs, self.outputs = {"Alpha": alpha}, {"Out": np.zeros(alpha.shape)}

        def check(outputs):
            (out,) = outputs
            assert (out.shape, out.dtype) == (alpha.shape, alpha.dtype)
            values = convert_uint16_to_float(out) if out.dtype == np.uint16 else out
            assert (
                scipy.stats.kstest(values[:, 0].astype(float), scipy.stats.beta(1, 2).cdf).statistic
                < 0.01
            )

        self.check_output_customized(check, **EVERY_FLAG)


class TestDirichletBfloat16(TestDirichletFloat16):
    narrow = staticmethod(convert_float_to_uint16)


def make_test(python_api, x, out, **attributes):
    test = OpTest()
    test.op_type, test.python_api, test.inputs, test.outputs = (
        "mine",
        python_api,
        {"X": x},
        {"Out": out},
    )
    vars(test).update(attributes)
    return test


def square_with(backward):
    class Square(ag.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return backward(grad, *ctx.saved_tensor())

    return lambda x: Square.apply(x)


@pytest.mark.parametrize("dtype", ["complex32", "complex64", "complex128"])
def test_a_misplaced_conjugate_fails(dtype):
    x = np.array([1 + 2j, -0.5 + 3j])
    make_test(square_with(lambda g, x: 2 * g * x.conj()), x, x * x, dtype=dtype).check_grad(
        ["X"], "Out"
    )
    # A real cotangent could not tell the second one from the right formula.
    for wrong in (lambda g, x: 2 * g * x, lambda g, x: 2 * (g * x).conj()):
        with pytest.raises(AssertionError, match=r"mine: gradient of input 0: .* ULPs"):
            make_test(square_with(wrong), x, x * x, dtype=dtype).check_grad(["X"], "Out")


@pytest.mark.parametrize("factor", [0, 1.001])
def test_a_slightly_wrong_or_missing_gradient_fails(factor):
    x = np.array([1.5, -2.0], np.float16)
    with pytest.raises(AssertionError):
        make_test(square_with(lambda g, x: 2 * factor * g * x), x, x * x).check_grad(["X"], "Out")


def test_a_gradient_that_is_wrong_in_one_narrow_dtype_fails():
    x = np.array([1.5, -2.0], np.float16)
    wrong = square_with(lambda g, x: (2.1 if x.dtype is ag.float16 else 2) * g * x)
    with pytest.raises(AssertionError, match="float16"):
        make_test(wrong, x, x * x).check_grad(["X"], "Out")


def test_a_failure_names_the_worst_element():
    x = np.array([1, 4, 9], np.float32)
    message = (
        r"mine: Out: 1 of 3 float32 .* at \[1\]: got 2.0, expected 2.5, which is 2.097e\+06 ULPs"
    )
    with pytest.raises(AssertionError, match=message):
        make_test(ag.sqrt, x, np.array([1, 2.5, 3])).check_output()
    with pytest.raises(AssertionError, match="shape"):
        make_test(ag.sqrt, x, np.array([[1, 2, 3]])).check_output()


def spoil(monkeypatch, spoiled_form, change):
    """Makes one form compute `change` of the right function."""
    compile_function = _forms.StaticFunction

    def compile_spoiled(function, form):
        compiled = compile_function(function, form=form)

        def spoiled(*arguments):
            results = compiled(*arguments)
            if isinstance(results, dict):
                return {name: change(out) for name, out in results.items()}
            return [change(out) for out in results]

        return spoiled if form == spoiled_form else compiled

    monkeypatch.setattr(_forms, "StaticFunction", compile_spoiled)


@pytest.mark.parametrize(("flag", "form"), FORMS.items())
def test_a_flag_runs_its_form_and_a_failure_names_it(monkeypatch, flag, form):
    # Its gradient is that of its output, so differences of the graph itself would pass.
    spoil(monkeypatch, form, lambda out: out * 1.01)
    x = np.array([1.0, 4.0])
    test = make_test(ag.sqrt, x, np.sqrt(x))
    checks = [
        test.check_output,
        lambda **flags: test.check_output_customized(
            lambda outputs: np.testing.assert_equal(outputs, [[1, 2]]), **flags
        ),
        lambda **flags: test.check_grad(["X"], "Out", **flags),
        lambda **flags: test.check_grad(["X"], "Out", user_defined_grads=[[1 / 4, 1 / 8]], **flags),
    ]
    for check in checks:
        check(**{other: True for other in FORMS if FORMS[other] != form})
        with pytest.raises(AssertionError, match=rf"mine \({form} graph\)"):
            check(**{flag: True})


@pytest.mark.parametrize(
    ("case", "method", "wrong"),
    [
        (TestSqrtComplex64, "test_output", ag.reciprocal),
        (TestSqrtComplex128, "test_gradient", lambda out: out.conj() + (out - out.conj()).detach()),
        (TestDigammaFloat16, "test_output", ag.negative),
    ],
)
def test_a_broken_form_fails_the_founding_cases(monkeypatch, case, method, wrong):
    spoil(monkeypatch, "primitive", wrong)
    with pytest.raises(AssertionError, match=r"\(primitive graph\)"):
        case(method).debug()


def test_a_graph_must_keep_the_dtype_unless_it_is_skipped(monkeypatch):
    spoil(monkeypatch, "fused", lambda out: out.astype("float32"))
    test = make_test(ag.sqrt, np.ones(2), np.ones(2))
    with pytest.raises(AssertionError, match="dtype"):
        test.check_output(check_cinn=True)
    test.skip_cinn()
    test.check_output(check_cinn=True)


def test_options_that_cannot_be_met_raise():
    test = make_test(ag.sqrt, np.ones(2), np.ones(2))
    with pytest.raises(NotImplementedError, match="check_auto_parallel"):
        test.check_output(check_auto_parallel=True)
    with pytest.raises(TypeError, match="check_pri"):
        test.check_grad(["X"], "Out", check_pri=True)


def test_attributes_fill_parameters_by_name_or_in_order():
    x = np.arange(6.0).reshape(2, 3)
    make_test(
        ag.sum, x, x.sum(1, keepdims=True), attrs={"keepdims": True, "dim": [1]}
    ).check_output()


def test_ulp_error():
    one = np.float32(1)
    assert ag.testing.ulp_error(np.nextafter(one, 2), 1) == 1
    assert ag.testing.ulp_error(np.complex64(4), 4 + 2**-21 * 1j) == 1
    assert ag.testing.ulp_error(np.float16(0), 2**-25) == 0.5
    errors = ag.testing.ulp_error(
        np.float16([np.inf, np.inf, np.nan, 1, np.inf]), [np.inf, 1e6, np.nan, np.nan, 65504]
    )
    assert errors.tolist() == [0, 0, 0, np.inf, 1]
