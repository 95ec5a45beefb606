"""Datasets, samplers, and the loader with its worker processes."""

import multiprocessing
import os
import random
import select
import signal
import time

import numpy as np
import pytest
from support import ALL, dtype_id
from support.processes import run_program, run_python

import argand as ag
from argand import io

pytestmark = pytest.mark.host


class Calling(io.Dataset):
    def __init__(self, function, length=8):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.length


class Shared(io.IterableDataset):
    def __iter__(self):
        info = io.get_worker_info()
        return iter(range(info.id, 7, info.num_workers) if info else range(7))


def lists(loader):
    return [batch.tolist() for batch in loader]


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def test_combinations():
    joined = io.ConcatDataset([[0, 1], [], [2, 3, 4]])
    assert list(joined) == [0, 1, 2, 3, 4] and joined[-4] == 1
    assert io.ComposeDataset([[(1, 2)], [3]])[0] == (1, 2, 3)
    assert list(io.ChainDataset([Shared(), Shared()])) == 2 * list(range(7))
    for lengths, sizes in ([3, 7], [3, 7]), ([0.25, 0.25, 0.5], [3, 2, 5]), ([1], [10]):
        parts = io.random_split(range(10), lengths)
        assert [len(part) for part in parts] == sizes
        assert sorted(x for part in parts for x in part) == list(range(10))


def test_random_samplers():
    ag.seed(0)
    sampler = io.RandomSampler(range(50))
    first, second = list(sampler), list(sampler)
    assert first != second and sorted(first) == list(range(50))
    ag.seed(0)
    assert list(sampler) == first
    assert set(io.RandomSampler(range(3), True, 100)) == {0, 1, 2}
    assert sorted(io.SubsetRandomSampler([9, 4, 6])) == [4, 6, 9]
    counts = np.bincount(list(io.WeightedRandomSampler([1, 0, 3], 4000)))
    assert counts[1] == 0 and abs(counts[0] - 1000) < 110
    assert sorted(io.WeightedRandomSampler([1, 0, 3], 2, False)) == [0, 2]


def test_ranks_share_an_epoch():
    ranks = [io.DistributedBatchSampler(range(9), 2, 2, rank) for rank in range(2)]
    assert [list(rank) for rank in ranks] == [[[0, 1], [4, 5], [8]], [[2, 3], [6, 7], [0]]]
    assert len(ranks[0]) == 3
    ranks = [io.DistributedBatchSampler(range(12), 2, 3, rank, True) for rank in range(3)]
    first, second = ([list(rank) for rank in ranks] for _ in range(2))
    assert first != second and sorted(np.ravel(second)) == list(range(12))
    ranks[1].set_epoch(0)
    assert list(ranks[1]) == first[1]


@pytest.mark.parametrize("workers", [0, 2])
def test_order_and_structure(workers):
    data = Calling(lambda i: {"x": (np.full(2, i, np.float32), i), "name": str(i)}, 5)
    loader = io.DataLoader(data, batch_size=2, num_workers=workers)
    batches = list(loader)
    assert len(loader) == 3 and [b["name"] for b in batches] == [["0", "1"], ["2", "3"], ["4"]]
    x, label = batches[1]["x"]
    assert (x.tolist(), x.dtype, label.dtype) == ([[2, 2], [3, 3]], ag.float32, ag.int64)
    x += 1
    options = {"num_workers": workers, "batch_size": 2}
    assert lists(io.DataLoader(range(5), drop_last=True, **options)) == [[0, 1], [2, 3]]
    assert list(io.DataLoader(range(5), collate_fn=sum, **options)) == [1, 5, 4]
    stream = [[0, 2], [1, 3], [4, 6], [5]] if workers else [[0, 1], [2, 3], [4, 5], [6]]
    assert lists(io.DataLoader(Shared(), **options)) == stream
    rows = np.zeros((2, 3))
    for row in io.DataLoader(rows, batch_size=None, num_workers=workers):
        assert row.add_(1).tolist() == [1, 1, 1]
    assert not rows.any()


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
def test_every_dtype_crosses_the_pipe(dtype):
    x = ag.asarray([[1, 0], [0, 1]], dtype=dtype)
    [[batch]] = io.DataLoader(io.TensorDataset([x]), batch_size=2, num_workers=1)
    assert batch.dtype is dtype and batch.tolist() == x.tolist()


def test_large_requests_and_answers_with_a_busy_thread_pool():
    x = ag.ones([300, 300])
    assert (x @ x)[0, 0].item() == 300
    data = Calling(lambda i: i if i % 100_000 else int((x @ x)[0, 0].item()), 400_000)
    batches = lists(io.DataLoader(data, batch_size=100_000, num_workers=2))
    assert [(batch[0], batch[-1] % 100_000) for batch in batches] == [(300, 99_999)] * 4


@pytest.mark.parametrize("persistent", [False, True])
def test_each_worker_and_epoch_has_its_own_random_numbers(persistent):
    def draw(_):
        return np.array([ag.rand([], "float64").item(), np.random.rand(), random.random()])

    def two_epochs(seed):
        ag.seed(seed)
        loader = io.DataLoader(Calling(draw, 4), num_workers=2, persistent_workers=persistent)
        return np.ravel([lists(loader), lists(loader)]).tolist()

    numbers = two_epochs(1)
    assert len(set(numbers)) == 24 and two_epochs(1) == numbers
    assert not set(two_epochs(2)) & set(numbers)


def test_persistent_workers_stay():
    loader = io.DataLoader(Calling(lambda i: os.getpid()), num_workers=2, persistent_workers=True)
    assert lists(loader) == lists(loader)


class UnpicklableError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def throw(error):
    raise error


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: {}["absent"], KeyError, "(?s)absent.*worker 1.*Traceback"),
        (lambda: throw(UnpicklableError(1, 2)), RuntimeError, "UnpicklableError: 1 2"),
        (lambda: next(iter(())), RuntimeError, "StopIteration"),
        (lambda: os._exit(3), RuntimeError, "worker 1 .* status 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), RuntimeError, "worker 1 .* signal 9"),
        (lambda: time.sleep(60), TimeoutError, "worker 1 gave no batch in 1 s"),
    ],
)
def test_a_workers_trouble_reaches_the_caller(action, error, message):
    data = Calling(lambda i: action() if i == 3 else i)
    with pytest.raises(error, match=message):
        list(io.DataLoader(data, num_workers=2, timeout=1 if error is TimeoutError else 0))


def test_an_error_in_worker_init_fn_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(io.DataLoader(range(4), num_workers=2, worker_init_fn=lambda id: 1 / id))


def test_an_abandoned_iterator_leaves_no_process():
    loader = io.DataLoader(Calling(lambda i: os.getpid(), 100), num_workers=2)
    batches = iter(loader)
    worker = next(batches).item()
    del batches
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_workers_end_when_the_program_is_killed(tmp_path):
    # The reader of a named pipe sees its end once every process that holds it has gone.
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    code = f"""
import os, argand
held = open({str(path)!r}, "w")
batches = iter(argand.io.DataLoader(range(99), num_workers=2))
next(batches)
os.kill(os.getpid(), 9)"""
    assert run_python("-c", code).returncode == -9
    assert select.select([reader], [], [], 10)[0] and os.read(reader, 1) == b""
    os.close(reader)


def test_spawned_workers_and_what_they_print():
    code = """
import multiprocessing, argand.paddle as paddle
multiprocessing.set_start_method("spawn")
loader = paddle.io.DataLoader(range(3), batch_size=2, num_workers=1, worker_init_fn=print)
print([x.tolist() for x in loader])"""
    assert run_program(code, PYTHONUNBUFFERED="") == "0\n[[0, 1], [2]]\n"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: io.TensorDataset([[1], [1, 2]]), r"TensorDataset: the lengths differ: \[1, 2\]"),
        (lambda: io.random_split(range(5), [2, 2]), "do not split 5"),
        (lambda: io.random_split(range(5), [1.5, -0.5]), "do not split 5"),
        (lambda: io.RandomSampler(range(2), num_samples=3), "cannot draw 3 of 2"),
        (lambda: io.WeightedRandomSampler([1, -1], 1), "finite numbers >= 0"),
        (lambda: io.DistributedBatchSampler(range(2), 1, 2, 2), "rank 2 is not among 2"),
        (lambda: io.DataLoader(range(2), batch_size=0), "DataLoader: batch_size .* not 0"),
        (lambda: io.DataLoader(Shared(), shuffle=True), "takes no shuffle"),
        (lambda: list(io.DataLoader([np.ones(1), np.ones(2)], batch_size=2)), r"\(1,\) and \(2,\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
