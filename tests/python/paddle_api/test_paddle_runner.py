"""`python -m argand.paddle`, under which every tensor is Paddle's."""

import subprocess
import sys

PROGRAM = """
import pickle
import sys
import unittest

import numpy as np
import paddle
import paddle.nn.functional as F
from beside import SIZE
from op_test import OpTest, convert_float_to_uint16, get_places, paddle_static_guard
from paddle.base import core

import argand

X = np.arange(6.0).reshape(SIZE)


class TestMethods(unittest.TestCase):
    def test_modules(self):
        self.assertIs(paddle, argand.paddle)
        self.assertIs(F, argand.paddle.nn.functional)
        self.assertEqual(sys.argv[1:], ["-v"])
        with self.assertRaisesRegex(ImportError, "paddle.vision is not offered"):
            import paddle.vision as vision

    def test_paddles_meanings(self):
        x = paddle.to_tensor(X)
        self.assertEqual(x.shape + [1], [2, 3, 1])
        self.assertEqual(x.reshape([0, 3, 1]).T.shape, (1, 3, 2))
        self.assertAlmostEqual(x.std().item(), X.std(ddof=1))
        self.assertEqual(x.take(paddle.to_tensor([4])).item(), x.item(1, 1))
        self.assertEqual(x.cast("bfloat16").numpy().tolist(), convert_float_to_uint16(X).tolist())
        self.assertEqual(np.array(x.to("uint16")).dtype, np.uint16)
        self.assertTrue(x.place.is_cpu_place())
        x.numpy()[:] = 0
        alias = x
        alias += 1
        self.assertEqual(x.sum().item(), 15)
        with self.assertRaisesRegex(AttributeError, "Tensor.to_sparse_coo is not offered"):
            x.to_sparse_coo()

    def test_argand_keeps_its_own(self):
        self.assertFalse(hasattr(argand.Tensor, "numel"))
        self.assertIs(type(argand.zeros([1])), paddle.Tensor)
        half = paddle.to_tensor([1.5, 2.0], "bfloat16")
        self.assertIn("[1.5, 2. ]", repr(half))
        self.assertEqual(pickle.loads(pickle.dumps(half)).tolist(), [1.5, 2])
        argand.testing.assert_close(half, [1.5, 2])
        self.assertEqual(paddle.distribution.Dirichlet(half).event_shape, (2,))
        inside = {"__package__": "argand.novel", "x": (ones := paddle.ones([2]))}
        exec("x += x.std() + 1; x **= 2", inside)
        self.assertEqual(ones.tolist(), [4, 4])
        # It reshapes with a 0 that means an empty axis.
        x = paddle.ones([2], requires_grad=True)
        self.assertEqual(paddle.autograd.jacobian(x[:0], x).shape, [0, 2])

    def test_static(self):
        with paddle_static_guard():
            out = paddle.static.data("x", [-1, 3], "float64").var(0)
            for place in get_places():
                (found,) = paddle.static.Executor(place).run(feed={"x": X}, fetch_list=[out])
                np.testing.assert_allclose(found, X.var(0, ddof=1))


class TestShiftedRoot(OpTest):
    def test(self):
        self.op_type, self.dtype = "shifted_root", np.uint16
        self.python_api = lambda x: (x + paddle.ones(x.shape, x.dtype)).sqrt()
        self.inputs = {"X": convert_float_to_uint16(X)}
        self.outputs = {"Out": convert_float_to_uint16(np.sqrt(X + 1))}
        with paddle_static_guard():
            self.check_output_with_place(core.CPUPlace(), check_pir=True, check_cinn=True)
            self.check_grad(["X"], "Out", check_prim=True)


unittest.main()
"""


def run(*arguments):
    command = [sys.executable, "-m", "argand.paddle", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_test_file_runs(tmp_path):
    (tmp_path / "beside.py").write_text("SIZE = (2, 3)")
    (tmp_path / "program.py").write_text(PROGRAM)
    done = run(tmp_path / "program.py", "-v")
    assert done.returncode == 0 and "Ran 5 tests" in done.stderr, done.stderr


def test_the_exit_status_is_kept(tmp_path):
    (tmp_path / "script.py").write_text("import paddle\nraise SystemExit(7)")
    done = run(tmp_path / "script.py")
    assert done.returncode == 7, done.stderr


def test_a_missing_script_is_named():
    done = run("absent.py")
    assert done.returncode == 1 and "no file named absent.py" in done.stderr
