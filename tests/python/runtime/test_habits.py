"""A habit from NumPy or PyTorch works, or its error gives Argand's spelling."""

import pickle
import re

import numpy as np
import pytest

import argand as ag
from argand import _spellings, nn

F = nn.functional


def test_sizes_may_come_one_by_one():
    array = np.arange(24.0).reshape(2, 3, 4)
    x = ag.to_tensor(array, stop_gradient=False)
    for found, wanted in [
        (x.reshape(6, 4), array.reshape(6, 4)),
        (x.reshape(np.int64(2), -1, 2, copy=True), array.reshape(2, -1, 2)),
        (ag.reshape(x, -1, 1), array.reshape(-1, 1)),
        (x.permute_dims(2, 0, 1), array.transpose(2, 0, 1)),
        (x.transpose(2, 0, 1), array.transpose(2, 0, 1)),
        (x.transpose((1, 0, 2)), array.transpose((1, 0, 2))),
        (x.transpose(), array.transpose()),
        (x.tile(2, 1), np.tile(array, (2, 1))),
        (x[0, 0].broadcast_to(2, 4), np.broadcast_to(array[0, 0], (2, 4))),
    ]:
        assert found.requires_grad and found.tolist() == wanted.tolist()
    for make in (ag.zeros, ag.ones, ag.empty, ag.rand, ag.randn):
        made = make(2, 3, dtype="float64")
        assert (made.shape, made.dtype) == ((2, 3), ag.float64)
    assert ag.randn(2, "float64").shape == (2,) and x.reshape(24, True).shape == (24,)


def test_a_size_is_an_int_wherever_it_goes():
    size = ag.ones([2, 3]).size
    assert isinstance(size, int) and (size, f"{size}", {6: 1}[size]) == (6, "6", 1)
    assert type(pickle.loads(pickle.dumps(size))) is int


@pytest.mark.parametrize(
    ("habit", "spelling"),
    [
        ("x.sum(dim=0)", "use axis="),
        ("x.sum(keepdim=True, dim=0)", "use axis="),
        ("ag.fft.fft2(x, dim=(0, 1))", "use axes="),
        ("F.softmax(x, dim=1)", "use axis="),
        ("ag.sum(x, axis=0, keepdim=True)", "use keepdims="),
        ("ag.std(x, ddof=1)", "use correction="),
        ("x.var(unbiased=False)", "correction=1"),
        ("ag.sum(x, 0)", "write sum(x, axis=0)"),
        ("ag.concat([x, x], 1)", "write concat(arrays, axis=1)"),
        ("ag.zeros([2], 'int8')", "write zeros([2], dtype='int8')"),
        ("ag.max(x, x)", "use maximum"),
        ("ag.sum(np.ones(2))", "argand.asarray"),
        ("ag.where(x > 0)", "use nonzero"),
        ("x.squeeze()", "squeeze(x, axis=0)"),
        ("ag.stack(x, x)", "as one list"),
        ("ag.full(2, 3, 1.0)", "as one list"),
        ("x.gather(1, x)", "use take_along_axis"),
        ("x.sum(0, True)", "keepdims= by name"),
        ("ag.randint(9, (3,))", "shape=[2, 3]"),
        ("ag.exp(1.0)", "argand.asarray"),
        ("x.size(0)", "x.shape[axis]"),
        ("x.transpose(0, 1)", "x.permute_dims([1, 0])"),
        ("ag.zeros(2, requires_grad=True)", "x.requires_grad = True"),
        ("ag.to_tensor(1.0, requires_grad=True)", "x.requires_grad = True"),
        ("ag.load('file', map_location='cpu')", "use device="),
        ("ag.cat([x])", "use argand.concat"),
        ("x.view(4)", "use x.reshape"),
        ("x.float()", "use x.astype(argand.float32)"),
        ("nn.Module", "use argand.nn.Layer"),
        ("nn.Conv2d", "use argand.nn.Conv2D"),
        ("nn.SiLU", "use argand.nn.Silu"),
        ("F.logsigmoid", "use argand.nn.functional.log_sigmoid"),
        ("nn.Linear(2, 2, bias=False)", "bias_attr=False"),
        ("nn.Conv2D(2, 2, 1, bias=False)", "bias_attr=False"),
        ("nn.LayerNorm(2, eps=0.1)", "use epsilon="),
        ("nn.Softmax(dim=1)", "use axis="),
        ("nn.Linear(2, 2).load_state_dict({})", "set_torch_state_dict"),
        ("ag.optimizer.Adam([x], lr=0.1)", "use learning_rate="),
        ("ag.optimizer.SGD(parameters=[x]).zero_grad()", "use optimizer.clear_grad()"),
    ],
)
def test_the_error_gives_the_spelling(habit, spelling):
    with pytest.raises((TypeError, AttributeError), match=re.escape(spelling)) as caught:
        eval(habit, globals(), {"x": ag.ones([2, 2])})
    assert str(caught.value).count(spelling) == 1


TABLES = {
    "x": _spellings.METHODS,
    "layer": _spellings.LAYERS,
    "optimizer": _spellings.OPTIMIZERS,
    **_spellings.MODULES,
}


@pytest.mark.host
@pytest.mark.parametrize("owner", TABLES)
def test_each_spelling_runs_and_hides_no_name(owner):
    for habit, spelling in TABLES[owner].items():
        layer = nn.Linear(2, 2)
        names = {"argand": ag, "x": ag.eye(2), "y": ag.eye(2), "index": ag.asarray([[0, 1]] * 2)}
        names |= {"layer": layer, "optimizer": ag.optimizer.SGD(parameters=layer.parameters())}
        assert not hasattr(eval(owner, names), habit)
        if "cuda" not in spelling:
            exec(spelling, names)
