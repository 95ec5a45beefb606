"""Static mode: what a Program knows when it is built, and what it computes."""

import numpy as np
import pytest

import argand as ag
import argand.paddle as paddle
from argand.paddle import static

GRID = np.arange(24.0).reshape(4, 2, 3)


@pytest.fixture(autouse=True)
def program():
    paddle.enable_static()
    with static.program_guard(main := static.Program()):
        yield main
    paddle.disable_static()


def run(*fetches, **feed):
    return static.Executor().run(feed=feed, fetch_list=fetches)


@pytest.mark.parametrize(
    ("declared", "build", "shape", "expected"),
    [
        ([-1, 2, 3], lambda a: a.flatten(1), [-1, 6], GRID.reshape(4, 6)),
        ([None, 2, -1], lambda a: paddle.bmm(a, a.mT), [-1, 2, 2], GRID @ GRID.mT),
        ([-1, 2, 3], lambda a: 1 - a.std(0), [2, 3], 1 - GRID.std(0, ddof=1)),
        ([-1, 2, 3], lambda a: GRID[0] * a[1:, :, :1], [-1, 2, 3], GRID[0] * GRID[1:, :, :1]),
        ([-1, 2, 3], lambda a: a[100:], [-1, 2, 3], GRID[100:]),
        ([-1, 2, 3], lambda a: a[::32], [-1, 2, 3], GRID[::32]),
        ([-1, 2, 3], lambda a: a[:: 10**9, :1], [-1, 1, 3], GRID[:1, :1]),
        ([-1, 2, 3], lambda a: a[10**8 :], [-1, 2, 3], GRID[:0]),
        ([-1, 2, 3], lambda a: a[:2], [-1, 2, 3], GRID[:2]),
        ([-1, 2, 3], lambda a: a[: paddle.shape(a)[0] - 1], [-1, 2, 3], GRID[:3]),
        ([-1, 2, 3], lambda a: a.reshape([0, -1]), [-1, 6], GRID.reshape(4, 6)),
        ([-1, 2, 3], lambda a: a.reshape([paddle.shape(a)[0], 6]), [-1, 6], GRID.reshape(4, 6)),
        ([4, 2, 3], lambda a: a.reshape(paddle.shape(a.mT)), [-1] * 3, GRID.reshape(4, 3, 2)),
        ([-1, 2, 3], lambda a: a.sum(paddle.full([1], 1, "int32")), [-1, 3], GRID.sum(1)),
        ([-1, 2, 3], lambda a: paddle.add_n([a, a]), [-1, 2, 3], 2 * GRID),
        ([-1, 2, 3], lambda a: paddle.diagonal(a), [3, -1], GRID.diagonal()),
        ([-1, 2, 3], lambda a: paddle.is_empty(a), [], np.False_),
        ([-1, 2, 3], lambda a: paddle.equal_all(a, a[1:]), [], np.False_),
        ([-1, 2, 3], lambda a: a[:1].squeeze(0), [2, 3], GRID[0]),
        ([-1, 2, 3], lambda a: a[a > 20], [-1], GRID[GRID > 20]),
        ([-1, 2, 3], lambda a: a + paddle.to_tensor(GRID), [4, 2, 3], 2 * GRID),
        ([-1, 2, 3], lambda a: a.split(4)[1], [-1, 2, 3], GRID[1:2]),
        ([-1, 2, 3], lambda a: a.reshape([3, 8]), [3, 8], GRID.reshape(3, 8)),
        ([-1, 2, -1], lambda a: a @ ag.ones((3, 5)), [-1, 2, 5], GRID @ np.ones((3, 5))),
        ([-1, 2, 3], lambda a: paddle.ones(paddle.shape(a), "int32"), [-1, -1, -1], GRID**0),
        ([4, 2, 3], lambda a: paddle.nonzero(a > 20), [-1, 3], np.argwhere(GRID > 20)),
        ([4, 2, 3], lambda a: paddle.unique(a % 3), [-1], np.arange(3.0)),
        ([4, 2, 3], lambda a: paddle.nn.functional.relu(a - 9), [4, 2, 3], (GRID - 9).clip(0)),
    ],
)
def test_shapes_and_values(declared, build, shape, expected):
    out = build(static.data("a", declared, "float64"))
    assert out.shape == shape
    (got,) = run(out, a=GRID)
    assert got.dtype == out.dtype.name
    np.testing.assert_allclose(got, expected, rtol=1e-14)


def test_building_computes_and_allocates_nothing():
    a = static.data("a", [2**20, 2**20])
    assert paddle.sort(paddle.exp(a @ a)).std(0).shape == [2**20]


def test_a_strided_slice_of_an_unknown_size():
    part = static.data("a", [-1])[::32]
    mean = paddle.sum(part) / paddle.cast(paddle.shape(part)[0], "float32")
    assert [run(mean, a=np.ones(size, "float32"))[0] for size in (1, 200, 5000)] == [1, 1, 1]


@pytest.mark.parametrize("side", ["left", "right"])
def test_searching_an_unknown_number_of_rows(side):
    generator = np.random.default_rng(0)
    rows, values = np.sort(generator.integers(0, 5, (4, 6))), generator.integers(-1, 7, (4, 9))
    a, b = static.data("a", [-1, 6], "int64"), static.data("b", [-1, -1], "int64")
    (found,) = run(paddle.searchsorted(a, b, side=side), a=rows, b=values)
    expected = [np.searchsorted(*pair, side) for pair in zip(rows, values, strict=True)]
    np.testing.assert_array_equal(found, expected)


def test_a_size_that_decided_a_shape_is_checked():
    squeezed = static.data("a", [-1, 1]).squeeze()
    assert run(squeezed, a=[[1], [2]])[0].shape == (2,)
    with pytest.raises(ValueError, match="no longer holds: 1 != 1"):
        run(squeezed, a=[[1]])


def test_each_run_sees_its_own_feed():
    a = static.data("a", [-1], "float64")
    outs = (a * a).sum() / a.numel(), paddle.nonzero(a)
    for fed in ([1.0, 2.0], [3.0, 0.0], [1.0, 0.0, 5.0], [0.0, 7.0]):
        mean, places = run(*outs, a=fed)
        assert mean == pytest.approx(np.mean(np.square(fed)))
        assert places.tolist() == np.argwhere(fed).tolist()


def test_random_numbers_are_drawn_by_runs_and_not_by_building():
    paddle.seed(5)
    draws = paddle.rand([3]) * 2
    found = [run(draws)[0].tolist() for _ in range(3)]
    ag.seed(5)
    assert found == [(ag.rand([3]) * 2).tolist() for _ in range(3)]


def test_writing_changes_the_variable_and_not_its_past():
    a = static.data("a", [2, 2], "float64")
    before, total = a * 1, paddle.zeros([4], "float64")
    a[0] = 9
    assert a.flatten_().shape == [4] and a.shape == [2, 2]
    a = a.flatten()
    paddle.assign(a + 1, total)
    fed = np.zeros((2, 2))
    results = run(before, a, total, a=fed)
    assert [x.tolist() for x in results] == [[[0, 0], [0, 0]], [9, 9, 0, 0], [10, 10, 1, 1]]
    assert not fed.any()


def test_only_what_is_fetched_needs_feeding(program):
    a, b = static.data("a", [1]), static.data("b", [1], "uint16")
    double, copy = a * 2, program.clone()
    later = b + b
    assert run(double.name, a=[3])[0].tolist() == [6]
    assert run(later, b=np.uint16([0x3F80]))[0].tolist() == [0x4000]
    assert "multiply(a, 2)" in str(copy) and double.name in str(copy) and "add" not in str(copy)
    assert static.Executor().run(static.default_startup_program()) == []
    with pytest.raises(ValueError, match="another Program"):
        static.Executor().run(copy, fetch_list=[later])


def test_errors_when_building():
    a = static.data("a", [-1, 3])
    with pytest.raises(ValueError, match="matmul: "):
        a @ static.data("b", [4, -1])
    with pytest.raises(TypeError, match="bitwise_and: "):
        a & a
    with pytest.raises(ValueError, match="unbind: the number of results"):
        paddle.unbind(a)
    for read in (bool, float, np.asarray, lambda x: x.numpy(), paddle.seed):
        with pytest.raises(TypeError, match="no value until"):
            read(a.sum())
    with pytest.raises(AttributeError, match=r"Variable\.backward is not offered"):
        a.backward()
    with pytest.raises(ValueError, match=r"data: .* \[-2\]"):
        static.data("c", [-2])
    with static.program_guard(static.Program()), pytest.raises(ValueError, match="another Program"):
        a + 1


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({}, "'a' is needed"),
        ({"a": np.zeros((2, 4), np.float32)}, r"\[-1, 3\], but was fed float32 \[2, 4\]"),
        ({"a": np.zeros((2, 3))}, r"is float32 .* but was fed float64"),
    ],
)
def test_errors_when_feeding(feed, message):
    with pytest.raises(ValueError, match=message):
        run(static.data("a", [-1, 3]) + 1, **feed)


def test_the_guard_returns_to_static_mode():
    with paddle.base.dygraph.guard(paddle.CPUPlace()):
        assert paddle.ones([1]).tolist() == [1]
    assert isinstance(paddle.ones([1]), static.Variable)


def test_a_program_runs_on_the_executors_place():
    a = static.data("a", [-1], "float64")
    out = a * paddle.to_tensor(np.array([2.0])) + paddle.ones([1], "float64") + a.numel()
    executor = static.Executor(paddle.CPUPlace())
    (found,) = executor.run(feed={"a": [1, 2]}, fetch_list=[out], return_numpy=False)
    assert (found.tolist(), found.device) == ([5, 7], ag.Device("cpu"))
