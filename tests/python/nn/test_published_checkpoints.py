"""Checkpoints as others publish them: sharded, in float8, and from Paddle's optimisers."""

import json
import pickle

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from support.processes import run_program

import argand as ag

SHARDS = {"a": "one.safetensors", "é": "more/two.safetensors", "c": "one.safetensors"}


@pytest.fixture
def index(tmp_path):
    (tmp_path / "model/more").mkdir(parents=True)
    safetensors.numpy.save_file({"a": np.ones(2), "c": np.int8([3])}, tmp_path / "blob")
    (tmp_path / "model/one.safetensors").symlink_to("../blob")
    safetensors.numpy.save_file({"é": np.float32([2])}, tmp_path / "model/more/two.safetensors")
    return tmp_path / "model/model.safetensors.index.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_shards_load_by_their_index(index, encoding):
    text = json.dumps({"metadata": {}, "weight_map": SHARDS}, indent=2, ensure_ascii=False)
    index.write_text(f"\n{text}", encoding, newline="\r\n")
    state = ag.load(index, device="cpu")
    assert [(name, x.tolist()) for name, x in state.items()] == [
        ("a", [1, 1]),
        ("é", [2]),
        ("c", [3]),
    ]
    assert {str(x.device) for x in state.values()} == {"cpu"}


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        *((name, "outside its folder") for name in ("../blob", "more/../../blob", "..\\blob")),
        ("{root}/blob", "outside its folder"),
        ("", "not a file's name"),
        ("more/two.safetensors", "puts a in .*two.safetensors, which has no such tensor"),
        ("model.safetensors.index.json", "a shard must hold tensors"),
        ("absent", "shard that is missing.*absent"),
    ],
)
def test_a_wrong_shard_is_named(index, shard, cause):
    index.write_text(json.dumps({"weight_map": {"a": shard.format(root=index.parents[1])}}))
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        ag.load(index)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"model_type": "llama"}', 'no "weight_map"'),
        ('{"weight_map": {"a": "b",}}', "not valid JSON.*line 1"),
        ('{"weight_map": {"a": "b", "a": "c"}}', "two different entries for 'a'"),
    ],
)
def test_other_json_is_refused(index, text, cause):
    index.write_text(text)
    with pytest.raises(ValueError, match=cause):
        ag.load(index)


@pytest.mark.parametrize(
    ("name", "code"), [("float8_e4m3fn", b"F8_E4M3"), ("float8_e5m2", b"F8_E5M2")]
)
def test_float8(tmp_path, name, code):
    array = np.arange(256, dtype="u1").view(getattr(ml_dtypes, name))
    safetensors.numpy.save_file({"w": array}, tmp_path / "theirs")
    state = ag.load(tmp_path / "theirs")
    assert state["w"].dtype.name == name
    np.testing.assert_array_equal(state["w"].astype("float32"), array.astype("f4"))
    ag.save(state, tmp_path / "ours")
    ours = (tmp_path / "ours").read_bytes()
    assert code in ours and ours.endswith(array.tobytes())


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_long_arrays_in_a_pickle(tmp_path, protocol):
    array = np.arange(60_000, dtype="f4").reshape(200, 300)
    state = {"rows": array, "columns": array.T, "swapped": array.astype(">f4"), "b": bytes(70_000)}
    (tmp_path / "file").write_bytes(content := pickle.dumps(state, protocol))
    loaded = ag.load(tmp_path / "file")
    assert loaded.pop("b") == state["b"]
    for name, x in loaded.items():
        np.testing.assert_array_equal(x, state[name])
        x.requires_grad = True
        assert x.is_leaf
    (tmp_path / "file").write_bytes(content[:100_000])
    with pytest.raises(ValueError, match="cannot be read"):
        ag.load(tmp_path / "file")


@pytest.mark.host
@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["argand", "paddle"])
def test_loading_takes_the_memory_of_the_tensors(tmp_path, kind):
    state = {"real": np.ones(3 << 20), "complex": np.ones(5 << 19, complex)}
    if kind == "argand":
        ag.save(state, tmp_path / "file")
    else:
        (tmp_path / "file").write_bytes(pickle.dumps(state, 4))
    program = """
import sys, numpy, ml_dtypes, argand as ag
def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before = peak()
ag.load(sys.argv[1])
print(peak() - before)"""
    assert int(run_program(program, tmp_path / "file")) < 1.1 * (64 << 10)


def paddles_adam(steps):
    """As Paddle saves it, for two parameters that have had constant gradients of 1 and 2."""
    state = {}
    for name, gradient, count in zip(["fc_0.w_0", "fc_0.b_0"], [1, 2], steps, strict=True):
        state[f"{name}_moment1_0"] = np.float32([gradient * (1 - 0.9**count)])
        state[f"{name}_moment2_0"] = np.float32([gradient**2 * (1 - 0.999**count)])
        for number, beta in enumerate(np.float32([0.9, 0.999]), 1):
            state[f"{name}_beta{number}_pow_acc_0"] = np.cumprod([beta] * (count + 1))[-1:]
    return state


def adam_of(count, rate=0.5):
    parameters = [ag.to_tensor([0.0], stop_gradient=False) for _ in range(count)]
    return parameters, ag.optimizer.Adam(rate, parameters=parameters)


@pytest.mark.parametrize("steps", [1, 7, 5000, 120_000])
def test_adam_resumes_from_paddles_file(tmp_path, steps):
    state = paddles_adam([steps] * 2) | {"LR_Scheduler": {"last_epoch": 3, "last_lr": 0.25}}
    (tmp_path / "adam.pdopt").write_bytes(pickle.dumps(state, 4))
    (w, frozen, b), adam = adam_of(3, ag.optimizer.lr.StepDecay(0.5, 2))
    frozen.requires_grad = False
    adam.set_state_dict(ag.load(tmp_path / "adam.pdopt"))
    counted = adam.state_dict()["parameters"][0]["steps"]
    assert counted == steps or min(counted, steps) > 80_000
    (w + 2 * b).backward()
    adam.step()
    # Under a constant gradient, each step is the rate.
    assert [w.item(), b.item()] == pytest.approx([-0.25, -0.25], rel=1e-5)


def test_names_settle_a_doubtful_order():
    with pytest.raises(ValueError, match=r"has 2 parameters.*trains 3; pass names="):
        adam_of(3)[1].set_state_dict(paddles_adam([4, 4]))
    with pytest.raises(ValueError, match="order may not be the model's"):
        adam_of(2)[1].set_state_dict(paddles_adam([4, 2]))
    _, adam = adam_of(3)
    adam.set_state_dict(paddles_adam([4, 2]), names=["fc_0.b_0", None, "fc_0.w_0"])
    assert [entry["steps"] for entry in adam.state_dict()["parameters"]] == [2, 0, 4]
    with pytest.raises(ValueError, match="not an optimiser's state for Momentum"):
        ag.optimizer.Momentum(parameters=adam_of(2)[0]).set_state_dict(paddles_adam([4, 4]))


OPTIMIZERS = {
    **{name: {} for name in ("SGD", "Momentum", "Adam", "AdamW", "Adagrad", "Adadelta", "Adamax")},
    **{name: {} for name in ("NAdam", "RAdam", "Lamb", "Rprop")},
    "RMSProp": {"centered": True, "momentum": 0.5},
    "ASGD": {"batch_num": 4},
}


def test_each_optimizer_goes_on_as_paddles_does(tmp_path):
    paddle = pytest.importorskip("paddle")
    gradients = np.random.default_rng(0).normal(size=(10, 2, 3)).astype("f4")

    def train(optimizer, parameters, library, batches):
        for batch in batches:
            sum(
                (p * library.to_tensor(g)).sum() for p, g in zip(parameters, batch, strict=True)
            ).backward()
            optimizer.step()
            optimizer.clear_grad()

    for name, options in OPTIMIZERS.items():
        theirs = [paddle.create_parameter([3], "float32") for _ in range(2)]
        optimizer = getattr(paddle.optimizer, name)(0.1, parameters=theirs, **options)
        train(optimizer, theirs, paddle, gradients[:7])
        paddle.save(optimizer.state_dict(), str(tmp_path / "state.pdopt"))
        ours = [ag.to_tensor(p.numpy(), stop_gradient=False) for p in theirs]
        resumed = getattr(ag.optimizer, name)(0.1, parameters=ours, **options)
        resumed.set_state_dict(ag.load(tmp_path / "state.pdopt"))
        train(optimizer, theirs, paddle, gradients[7:])
        train(resumed, ours, ag, gradients[7:])
        np.testing.assert_allclose(ours, [p.numpy() for p in theirs], atol=2e-5, err_msg=name)
