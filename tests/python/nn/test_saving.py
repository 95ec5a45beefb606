"""What checkpoints and graph files share: the atomic save, and refusing other formats."""

import os
import pickle
import stat
import threading
import zipfile
import zlib

import numpy as np
import pytest
from support.processes import run_program, run_python

import argand as ag

SAVES = {
    "checkpoint": (lambda x, path: ag.save(x, path), ag.load),
    "graph": (
        lambda x, path: ag.jit.save(lambda y: x * y, path, [ag.ones([])]),
        lambda path: ag.jit.load(path)(ag.ones([])),
    ),
}


@pytest.fixture(params=SAVES)
def kind(request):
    return request.param


def save(kind, value, path):
    SAVES[kind][0](ag.full([3], value, dtype="float32"), path)


def load(kind, path):
    return SAVES[kind][1](path)[0].item()


def test_links_are_followed(kind, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "best").symlink_to("../file")
    (tmp_path / "latest").symlink_to("runs/best")
    for value in (1, 2):
        save(kind, value, tmp_path / "latest")
        assert load(kind, tmp_path / "file") == value
    assert (tmp_path / "latest").is_symlink() and (tmp_path / "runs" / "best").is_symlink()
    (tmp_path / "loop").symlink_to("loop")
    for path in (tmp_path / "loop", tmp_path / "runs"):
        with pytest.raises(OSError, match=path.name):
            save(kind, 1, path)


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o666, 0o750], ids=oct)
def test_permissions_are_kept(kind, mode, tmp_path):
    path, plain = tmp_path / ("long" * 63), tmp_path / "plain"
    plain.touch()
    save(kind, 1, path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(mode)
    save(kind, 2, path)
    assert (stat.S_IMODE(path.stat().st_mode), load(kind, path)) == (mode, 2)


def test_a_pipe_is_written_into(kind, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="pipe"):
        save(kind, 1, pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(kind, 5, pipe)
        (tmp_path / "copy").write_bytes(reader.read())
    assert pipe.is_fifo() and load(kind, tmp_path / "copy") == 5


@pytest.mark.host
def test_a_killed_save_leaves_nothing(kind, tmp_path):
    program = f"""
import resource, signal, sys, argand as ag, test_saving
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
test_saving.SAVES[{kind!r}][0](ag.ones([1 << 20]), sys.argv[1])
"""
    save(kind, 1, tmp_path / "file")
    assert run_python("-c", program, tmp_path / "file").returncode < 0
    assert load(kind, tmp_path / "file") == 1
    # As a kill leaves it where the file system has no unnamed files.
    (tmp_path / f".argand-{zlib.crc32(b'file')}.part").write_text("litter")
    save(kind, 2, tmp_path / "file")
    assert os.listdir(tmp_path) == ["file"]


def test_saves_at_once_each_leave_a_whole_file(tmp_path):
    seen = []

    def work(value):
        for _ in range(10):
            save("checkpoint", value, tmp_path / "file")
            seen.append(load("checkpoint", tmp_path / "file"))

    threads = [threading.Thread(target=work, args=[value]) for value in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(seen), os.listdir(tmp_path)) == (40, ["file"])


@pytest.mark.host
@pytest.mark.unsanitized
@pytest.mark.parametrize("dtype", ["bfloat16", "complex128"])
def test_a_load_without_memory_is_a_memory_error(kind, dtype, tmp_path):
    SAVES[kind][0](
        ag.ones([(48 << 20) // getattr(ag, dtype).itemsize], dtype=dtype), tmp_path / "big"
    )
    save(kind, 1, tmp_path / "small")
    program = f"""
import resource, sys, argand as ag
load = {"ag.load" if kind == "checkpoint" else "ag.jit.load"}
load(sys.argv[1] + "/small")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for spare in (8, 60, 110, 400):
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), -1))
    try:
        load(sys.argv[1] + "/big")
        print("loaded")
    except MemoryError as error:
        print("refused")
"""
    outcomes = run_program(program, tmp_path, ARGAND_NUM_THREADS="1").split()
    assert (outcomes[0], outcomes[-1]) == ("refused", "loaded")


def write_torch_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))


@pytest.mark.parametrize(
    ("write", "advice"),
    [
        (lambda file: np.savez(file, w=np.ones(2)), "npz.*numpy.load"),
        (lambda file: np.savez_compressed(file, w=np.ones(2)), "npz.*numpy.load"),
        (lambda file: np.save(file, np.ones(2)), "npy.*numpy.load"),
        (write_torch_zip, "torch.save.*save_file"),
        (lambda file: pickle.dump(0x1950A86A20F9469CFC6C, file, 2), "torch.save.*save_file"),
        (lambda file: file.write(b"some text"), ""),
        (lambda file: None, ""),
    ],
)
def test_other_formats_are_named(kind, write, advice, tmp_path):
    with open(tmp_path / "file", "wb") as file:
        write(file)
    formats = "safetensors files and Paddle's" if kind == "checkpoint" else "jit.save writes"
    with pytest.raises(ValueError, match=advice or formats) as caught:
        load(kind, tmp_path / "file")
    assert formats in str(caught.value)


def test_each_loader_points_to_the_other(tmp_path):
    for kind, other, name in [("graph", "checkpoint", "jit.load"), ("checkpoint", "graph", "load")]:
        save(kind, 1, tmp_path / "file")
        with pytest.raises(ValueError, match=f"use argand.{name}"):
            load(other, tmp_path / "file")
