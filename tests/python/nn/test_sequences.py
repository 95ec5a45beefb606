"""Recurrent layers and transformers against plain NumPy loops."""

import copy

import numpy as np
import pytest
from scipy.special import expit, softmax
from support import INEXACT, dtype_id, random_tensor, stored

import argand as ag
from argand import nn
from argand.testing import assert_close, gradcheck


def tanh(x):
    return np.tanh(x.real) + 1j * np.tanh(x.imag) if np.iscomplexobj(x) else np.tanh(x)


def step(kind, weights, x, states):
    new = weights["weight_ih"] @ x + weights["bias_ih"]
    old = weights["weight_hh"] @ states[0] + weights["bias_hh"]
    if kind is nn.SimpleRNN:
        return [tanh(new + old)]
    if kind is nn.GRU:
        reset, update, _ = np.split(expit((new + old).real), 3)
        candidate = tanh(np.split(new, 3)[2] + reset * np.split(old, 3)[2])
        return [update * states[0] + (1 - update) * candidate]
    i, f, g, o = np.split(new + old, 4)
    memory = expit(f.real) * states[1] + expit(i.real) * tanh(g)
    hidden = expit(o.real) * tanh(memory)
    return [hidden @ weights["weight_ho"] if "weight_ho" in weights else hidden, memory]


def one_sequence(layer, rows, first):
    """Two layers in two directions. Gives the outputs, and each cell's last states."""
    state, last = {name: stored(x) for name, x in layer.state_dict().items()}, []
    for depth in range(2):
        halves = []
        for way, suffix in enumerate([f"_l{depth}", f"_l{depth}_reverse"]):
            weights = {k.removesuffix(suffix): v for k, v in state.items() if k.endswith(suffix)}
            states, outputs = [x[2 * depth + way] for x in first], []
            for row in rows[:: 1 - 2 * way]:
                states = step(type(layer), weights, row, states)
                outputs.append(states[0])
            halves.append(outputs[:: 1 - 2 * way])
            last.append(states)
        rows = np.concatenate(halves, -1)
    return rows, last


KINDS = [(nn.SimpleRNN, [5]), (nn.GRU, [5]), (nn.LSTM, [5, 5]), (nn.LSTM, [2, 5])]


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize(("kind", "sizes"), KINDS)
def test_stacks(kind, sizes, dtype, time_major):
    ag.seed(0)
    generator, lengths = np.random.default_rng(0), [4, 1, 3]
    options = {"proj_size": 2} if sizes[0] == 2 else {}
    layer = kind(3, 5, 2, "bidirect", time_major, 0.5, dtype=dtype, **options).eval()
    x = random_tensor(generator, (3, 4, 3), dtype) / 3
    x[1, 2] = np.nan
    first = [random_tensor(generator, (4, 3, size), dtype) / 3 for size in sizes]
    swap = (lambda x: ag.moveaxis(x, 0, 1)) if time_major else (lambda x: x)
    y, last = layer(swap(x), first if kind is nn.LSTM else first[0], lengths)
    assert y.dtype is dtype
    for sample, length in enumerate(lengths):
        starts = [stored(state)[:, sample] for state in first]
        rows, states = one_sequence(layer, stored(x)[sample, :length], starts)
        assert_close(swap(y)[sample], np.pad(rows, [(0, 4 - length), (0, 0)]), ulps=8, floor=1)
        for place, state in enumerate(last if kind is nn.LSTM else [last]):
            assert_close(state[:, sample], [own[place] for own in states], ulps=8, floor=1)
    ag.sum(ag.real(y)).backward()
    assert all(ag.all(ag.isfinite(weight.grad)) for weight in layer.parameters())


def test_the_names_of_a_stack_and_its_copies():
    layer = copy.deepcopy(nn.GRU(2, 3, 2, bias_hh_attr=False))
    assert layer.weight_ih_l1 is layer.state_dict()["1.cell.weight_ih"]
    assert [x.shape for x in layer.parameters()] == [(9, 2), (9, 3), (9,), (9, 3), (9, 3), (9,)]


def test_a_real_first_state_is_promoted():
    ag.seed(0)
    layer, x = nn.GRU(2, 3, dtype="complex64"), ag.randn([2, 4, 2])
    assert_close(layer(x, ag.zeros([1, 2, 3]))[0], layer(x)[0], ulps=0)


def test_dropout_lies_between_the_layers():
    ag.seed(0)
    layer, x = nn.SimpleRNN(2, 3, 2, dropout=1.0, activation="relu"), ag.randn([2, 4, 2])
    y, last = layer(x)
    assert_close(y, layer[1](ag.zeros([2, 4, 3]))[0])
    assert_close(last[0], layer[0](x)[1])


def test_a_cell_of_ones_own():
    class Summing(nn.RNNCellBase):
        state_shape = (-1, 1)

        def forward(self, inputs, states, factor):
            total = states + factor * inputs["x"]
            return {"total": total}, total

    x = {"x": ag.asarray([[[1.0], [2], [4]]])}
    y, last = nn.BiRNN(Summing(), Summing())(x, factor=2)
    assert y["total"].tolist() == [[[2, 14], [6, 12], [14, 8]]]
    assert [state.item() for state in last] == [14, 14]


@pytest.mark.parametrize("make", [nn.LSTM, nn.GRU])
def test_mixed_precision_compiling_and_saving(make, tmp_path):
    ag.seed(0)
    layer, x = make(3, 4), ag.randn([2, 5, 3])
    expected = layer(x)[0]
    with ag.amp.auto_cast(dtype="float16"):
        assert_close(layer(x)[0], expected, atol=4e-3)
    assert_close(ag.jit.to_static(lambda x: layer(x)[0], pure=True)(x), expected)
    spec = [ag.jit.InputSpec([None, None, 3], "float32")]
    ag.jit.save(lambda x: layer(x)[0], tmp_path / "rnn", spec)
    assert_close(ag.jit.load(tmp_path / "rnn")(x[:1, :3]), expected[:1, :3])


@pytest.mark.parametrize("dtype", [ag.float64, ag.complex128], ids=dtype_id)
@pytest.mark.parametrize("kind", [nn.SimpleRNN, nn.GRU, nn.LSTM])
def test_recurrent_gradients(kind, dtype):
    ag.seed(0)
    layer = kind(2, 2, direction="bidirect", dtype=dtype)

    def run(x, weight):
        return ag.func.functional_call(layer, {"weight_hh_l0": weight}, (x, None, [3, 2]))[0]

    gradcheck(run, [ag.randn([2, 3, 2], dtype), layer.weight_hh_l0.detach()], rtol=1e-6)


def transformer_in_numpy(state, source, target, mask, before):
    def linear(name, x):
        return x @ state[f"{name}.weight"] + state[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * state[f"{name}.weight"] + state[f"{name}.bias"]

    def attend(name, x, memory, mask):
        q, k, v = (
            np.stack(np.split(linear(f"{name}.{part}_proj", given), 2, -1))
            for part, given in zip("qkv", (x, memory, memory), strict=True)
        )
        return linear(f"{name}.out_proj", np.concatenate(softmax(q @ k.mT / 2 + mask, -1) @ v, -1))

    def stack(name, x, memory, mask):
        for layer in f"{name}.layers.0", f"{name}.layers.1":
            for number, part in enumerate(
                ["self", "ff"] if memory is None else ["self", "x", "ff"]
            ):
                h = norm(f"{layer}.norm{number + 1}", x) if before else x
                if part == "self":
                    x = x + attend(f"{layer}.self_attn", h, h, mask)
                elif part == "x":
                    x = x + attend(f"{layer}.cross_attn", h, memory, 0)
                else:
                    x = x + linear(f"{layer}.linear2", linear(f"{layer}.linear1", h).clip(0))
                x = x if before else norm(f"{layer}.norm{number + 1}", x)
        return norm(f"{name}.norm", x)

    return stack("decoder", target, stack("encoder", source, None, 0), mask)


@pytest.mark.parametrize("before", [False, True])
def test_a_transformer_whole_and_a_step_at_a_time(before):
    ag.seed(0)
    model = nn.Transformer(8, 2, 2, 2, 6, normalize_before=before, dtype="float64").eval()
    assert not ag.allclose(*(layer.linear1.weight for layer in model.encoder.layers))
    model.set_state_dict({k: ag.randn(v.shape) / 2 for k, v in model.state_dict().items()})
    source, target = ag.randn([2, 5, 8], "float64"), ag.randn([2, 3, 8], "float64")
    state = {name: stored(x) for name, x in model.state_dict().items()}
    mask = np.triu(np.full((3, 3), -np.inf), 1)
    expected = transformer_in_numpy(state, stored(source), stored(target), mask, before)
    for given in model.generate_square_subsequent_mask(3), ag.tril(ag.ones([3, 3], dtype="int64")):
        assert_close(model(source, target, tgt_mask=given), expected, atol=1e-12)
    memory = model.encoder(source)
    cache = model.decoder.gen_cache(memory)
    for place in range(3):
        y, cache = model.decoder(target[:, place : place + 1], memory, cache=cache)
        assert_close(y[:, 0], expected[:, place], atol=1e-12)
    assert cache[0][0].k.shape == (2, 2, 3, 4)


def test_attention_gives_its_weights():
    ag.seed(0)
    dtype = ag.float64
    layer, x = nn.MultiHeadAttention(4, 1, dtype=dtype), ag.randn([2, 3, 4], dtype)
    plain, layer.need_weights = layer(x), True
    y, weights = layer(x)
    scores = stored(layer.q_proj(x)) @ stored(layer.k_proj(x)).mT
    assert_close(weights[:, 0], softmax(scores / 2, -1), atol=1e-14)
    assert_close(y, plain, atol=1e-14)


X = ag.zeros([2, 4, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.GRU(3, 4, direction="up"), "GRU: direction must be one of"),
        (lambda: nn.LSTM(3, 0), "hidden_size must be an integer of at least 1, not 0"),
        (lambda: nn.LSTM(3, 2, proj_size=2), "proj_size 2 is not below 2"),
        (lambda: nn.GRU(2, 4)(X), r"GRU: .* 2 features .* \[2, 4, 3\]"),
        (lambda: nn.GRU(3, 4)(X, ag.zeros([2, 2, 4])), r"GRU: a state must be \[1, batch"),
        (lambda: nn.LSTM(3, 4)(X, ag.zeros([1, 2, 4])), r"LSTMCell: .* not \[\[2, 4\]\]"),
        (lambda: nn.GRU(3, 4)(X, None, [1]), "GRU: sequence_length must be 2 integers"),
        (lambda: nn.TransformerEncoderLayer(4, 2, 4, activation="no"), "has no 'no'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
