"""PyTorch's state dicts, tied weights and forward hooks."""

import copy
import pickle
import sys
import types

import numpy as np
import pytest

import argand as ag
import argand.paddle as paddle
from argand import nn


def test_layouts_and_buffer_names():
    weight, x = np.arange(4.0).reshape(2, 2), np.float32([[1, 2]])
    model = nn.Sequential(nn.Linear(2, 2, bias_attr=False), nn.BatchNorm1D(2, epsilon=0)).eval()
    state = {"0.weight": weight, "1.weight": [1, 2], "1.bias": [0, 1], "1.running_mean": [1, 2]}
    state |= {"1.running_var": [4, 9], "1.num_batches_tracked": 5}
    assert model.set_torch_state_dict(state) == ([], [])
    np.testing.assert_allclose(
        model(ag.asarray(x)), (x @ weight.T - [1, 2]) / [2, 3] * [1, 2] + [0, 1]
    )
    with pytest.raises(ValueError, match="that layout is for set_torch_state_dict"):
        nn.Linear(2, 3).set_state_dict({"weight": np.ones((3, 2)), "bias": np.ones(3)})


def test_pytorchs_tensors_need_that_call(monkeypatch):
    kind = type("Tensor", (np.ndarray,), {})
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=kind))
    with pytest.raises(TypeError, match=r"weight is PyTorch's tensor.*use set_torch_state_dict"):
        nn.Linear(2, 2).set_state_dict({"weight": np.eye(2).view(kind), "bias": np.ones(2)})


def pairs_of(t):
    """Like layers, each with the shapes of its inputs."""
    own, first = t.utils.parametrizations, {"batch_first": True}
    yield t.Linear(4, 4), nn.Linear(4, 4), [(3, 4)]
    yield t.Bilinear(4, 4, 4), nn.Bilinear(4, 4, 4), [(3, 4)] * 2
    yield t.Conv2d(4, 4, 2, groups=2), nn.Conv2D(4, 4, 2, groups=2), [(1, 4, 3, 3)]
    yield t.ConvTranspose1d(4, 4, 2), nn.Conv1DTranspose(4, 4, 2), [(1, 4, 3)]
    yield t.BatchNorm2d(4), nn.BatchNorm2D(4), [(2, 4, 3, 3)]
    yield t.InstanceNorm1d(4, affine=True), nn.InstanceNorm1D(4), [(2, 4, 3)]
    yield t.PReLU(4), nn.PReLU(4), [(2, 4, 3)]
    yield t.RNN(4, 4, **first), nn.SimpleRNN(4, 4), [(2, 3, 4)]
    yield t.GRU(4, 4, 2, bidirectional=True, **first), nn.GRU(4, 4, 2, "bidirect"), [(2, 3, 4)]
    yield t.LSTM(4, 4, 2, proj_size=3, **first), nn.LSTM(4, 4, 2, proj_size=3), [(2, 3, 4)]
    yield t.LSTMCell(4, 4), nn.LSTMCell(4, 4), [(2, 4)]
    attention = t.MultiheadAttention(4, 2, kdim=3, vdim=5, **first)
    yield attention, nn.MultiHeadAttention(4, 2, kdim=3, vdim=5), [(1, 2, n) for n in (4, 3, 5)]
    yield (
        t.TransformerEncoderLayer(4, 2, 4, **first),
        nn.TransformerEncoderLayer(4, 2, 4),
        [(1, 3, 4)],
    )
    yield (
        t.TransformerDecoderLayer(4, 2, 4, **first),
        nn.TransformerDecoderLayer(4, 2, 4),
        [(1, 3, 4)] * 2,
    )
    yield own.weight_norm(t.Linear(4, 4)), nn.utils.weight_norm(nn.Linear(4, 4), dim=1), [(3, 4)]
    yield t.utils.spectral_norm(t.Linear(4, 4)), nn.utils.spectral_norm(nn.Linear(4, 4)), [(3, 4)]


def test_each_layer_computes_as_pytorchs_does():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    for theirs, ours, shapes in pairs_of(torch.nn):
        for value in theirs.state_dict().values():
            value.copy_(torch.rand(value.shape))
        ours.set_torch_state_dict(theirs.state_dict(keep_vars=True))
        inputs = [torch.randn(shape) for shape in shapes]
        results = theirs.eval()(*inputs), ours.eval()(*map(ag.asarray, inputs))
        wanted, found = (x[0] if isinstance(x, tuple) else x for x in results)
        np.testing.assert_allclose(found, wanted.detach(), atol=1e-5, err_msg=str(theirs))
    with pytest.raises(ValueError, match="weight_norm with dim=0 needs"):
        state = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(4, 4)).state_dict()
        nn.utils.weight_norm(nn.Linear(4, 4)).set_torch_state_dict(state)


def tied_model(library=nn):
    table, head = library.Embedding(3, 2), library.Linear(2, 3, bias_attr=False)
    return library.Sequential(("table", table), ("head", library.utils.tie_weights(head, table)))


@pytest.mark.parametrize("given", [["table"], ["head"], ["table", "head"]])
@pytest.mark.parametrize("library", [nn, paddle.nn], ids=["argand", "paddle"])
def test_a_tied_head_is_the_embedding(given, library):
    table, model = np.float32([[1, 2], [3, 4], [5, 6]]), copy.deepcopy(tied_model(library))
    model.set_torch_state_dict({f"{name}.weight": table for name in given})
    assert list(model.state_dict()) == ["table.weight"]
    sgd = ag.optimizer.SGD(1, model.parameters())
    for _ in range(2):
        logits = model(ag.asarray([1]))
        assert logits.tolist() == [(table @ table[1]).tolist()]
        logits[0, 2].backward()
        sgd.step()
        sgd.clear_grad()
        table = table - [0 * table[0], table[2], table[1]]


def test_what_cannot_be_tied():
    with pytest.raises(ValueError, match="are tied, but their values differ"):
        tied_model().set_torch_state_dict(
            {"table.weight": np.eye(3, 2), "head.weight": np.ones((3, 2))}
        )
    with pytest.raises(ValueError, match=r"must be \[2, 3\], not \[3, 2\]"):
        nn.utils.tie_weights(nn.Linear(3, 2), nn.Embedding(3, 2))


def doubled(layer, args, output):
    return 2 * output


@pytest.mark.parametrize("library", [nn, paddle.nn], ids=["argand", "paddle"])
def test_forward_hooks(library):
    layer, x, seen = library.ReLU(), ag.to_tensor([-1.0, 2.0], stop_gradient=False), []
    model = library.Sequential(layer)
    negate = layer.register_forward_pre_hook(lambda layer, args: -args[0])
    layer.register_forward_post_hook(doubled)
    with layer.register_forward_post_hook(lambda *all: seen.append(all), prepend=True):
        assert model(x).tolist() == ag.jit.to_static(model)(x).tolist() == [2, 0]
    assert ag.grad(model(x), x)[0].tolist() == [-2, 0]
    assert [(a is layer, b[0].tolist(), c.tolist()) for a, b, c in seen] == [
        (True, [1, -2], [1, 0])
    ] * 2
    negate.remove()
    negate.remove()
    assert copy.deepcopy(model)(x).tolist() == [0, 4]
    assert library is not nn or pickle.loads(pickle.dumps(model))(x).tolist() == [0, 4]


def test_hooks_with_keywords_and_after_errors():
    layer, seen = nn.Linear(2, 1), []
    layer.register_forward_pre_hook(lambda _, args, named: ((named["y"],), {}), with_kwargs=True)
    layer.register_forward_post_hook(
        lambda *all: seen.append(all[2:]), with_kwargs=True, always_call=True
    )
    layer.register_forward_post_hook(doubled)
    with pytest.raises(ValueError, match="linear"):
        layer(y=ag.ones([3]))
    assert seen == [({}, None)] and layer(y=ag.ones([2])).shape == (1,)
