"""Layers, and what the table's rows leave out of their functions."""

import copy
import pickle

import numpy as np
import pytest
import scipy.signal
import test_layer_options
from support import COMPLEX, PRECISE, dtype_id, stored

import argand as ag
from argand import nn
from argand.nn import functional
from argand.testing import assert_close, gradcheck

IMAGES, ROWS = (2, 2, 4, 4), (3, 4)
LABELS = [0, 3, 1]
# For each layer: how to build it in a dtype, its input's shape, and whether that may be complex.
LAYERS = {
    "Linear": (lambda d: nn.Linear(4, 2, dtype=d), ROWS, True),
    "Conv1D": (
        lambda d: nn.Conv1D(2, 2, 2, 1, 1, padding_mode="reflect", dtype=d),
        (1, 2, 3),
        True,
    ),
    "Conv2D": (lambda d: nn.Conv2D(2, 2, 2, 2, groups=2, dtype=d), IMAGES, True),
    "Conv2DTranspose": (lambda d: nn.Conv2DTranspose(2, 1, 2, 2, dtype=d), (1, 2, 2, 2), True),
    "Conv1DTranspose": (lambda d: nn.Conv1DTranspose(2, 1, 3, 2, 1, dtype=d), (1, 2, 3), True),
    "Conv3D": (
        lambda d: nn.Conv3D(2, 1, 2, 2, 1, padding_mode="circular", dtype=d),
        (1, 2, 2, 2, 2),
        True,
    ),
    "Conv3DTranspose": (lambda d: nn.Conv3DTranspose(2, 1, 2, dtype=d), (1, 2, 1, 2, 2), True),
    "Embedding": (lambda d: nn.Embedding(4, 2, 1, dtype=d), None, True),
    "ModReLU": (lambda d: nn.ModReLU(2, dtype=d), (2, 2, 2), True),
    "MultiHeadAttention": (lambda d: nn.MultiHeadAttention(4, 2, dtype=d), (1, 3, 4), False),
    "LayerNorm": (lambda d: nn.LayerNorm(4, dtype=d), ROWS, True),
    "RMSNorm": (lambda d: nn.RMSNorm(4, dtype=d), ROWS, True),
    "BatchNorm1D": (lambda d: nn.BatchNorm1D(4, dtype=d), ROWS, True),
    "BatchNorm2D": (lambda d: nn.BatchNorm2D(2, dtype=d), (2, 2, 2, 2), True),
    "BatchNorm3D": (lambda d: nn.BatchNorm3D(2, dtype=d), (2, 2, 1, 2, 2), True),
    "GroupNorm": (lambda d: nn.GroupNorm(2, 4, dtype=d), (2, 4, 3), True),
    "InstanceNorm1D": (lambda d: nn.InstanceNorm1D(2, dtype=d), (2, 2, 5), True),
    "PReLU": (lambda d: nn.PReLU(4, dtype=d), ROWS, False),
    "AvgPool2D": (lambda d: nn.AvgPool2D(2), IMAGES, True),
    "MaxPool2D": (lambda d: nn.MaxPool2D(2), IMAGES, False),
    "Pad1D": (lambda d: nn.Pad1D(1, "circular"), (1, 2, 3), True),
    "Pad2D": (lambda d: nn.Pad2D([1, 0, 0, 1]), (1, 1, 2, 2), True),
    "Dropout": (lambda d: nn.Dropout(0.5), ROWS, True),
    "LeakyReLU": (lambda d: nn.LeakyReLU(0.2), ROWS, False),
    "Sequential": (lambda d: nn.Sequential(nn.Linear(4, 2, dtype=d), nn.Tanh()), ROWS, True),
    **{
        name: (
            lambda d, name=name: getattr(nn, name)(),
            ROWS,
            name in ("CReLU", "Flatten", "Identity", "Tanh"),
        )
        for name in [
            "CReLU",
            "Flatten",
            "GELU",
            "Identity",
            "LogSoftmax",
            "ReLU",
            "Sigmoid",
            "Silu",
            "Softmax",
            "Softplus",
            "Tanh",
        ]
    },
    **{
        name: (lambda d, name=name: getattr(nn, name)(reduction="sum"), ROWS, name[0] in "LM")
        for name in ["BCEWithLogitsLoss", "CrossEntropyLoss", "L1Loss", "MSELoss"]
    },
}


def test_every_layer_has_a_case():
    classes = {name for name in dir(nn) if isinstance(getattr(nn, name), type)}
    # These have tests of their own: in test_sequences.py, test_utils.py and the optimisers'.
    apart = ("_cells", "_recurrent", "_transformer", "_containers", "_derived", "_clipping")
    classes = {name for name in classes if not getattr(nn, name).__module__.endswith(apart)}
    assert classes - set(LAYERS) - set(test_layer_options.CASES) == {"Layer", "OneHot"}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, d) for name, case in LAYERS.items() for d in PRECISE if case[2] or d not in COMPLEX],
    ids=dtype_id,
)
def test_gradients(name, dtype):
    build, shape, _ = LAYERS[name]
    ag.seed(1)
    layer = build(dtype)
    names = [path for path, _ in layer.named_parameters()]
    values = [ag.randn(x.shape, x.dtype) for x in layer.parameters()]

    def function(*tensors):
        for path, tensor in zip(names, tensors, strict=False):
            owner, _, attribute = path.rpartition(".")
            setattr(dict(layer.named_sublayers(include_self=True))[owner], attribute, tensor)
        x = tensors[-1] if shape else ag.asarray(LABELS)
        target = ag.asarray(LABELS) if name == "CrossEntropyLoss" else ag.ones_like(x) / 4
        ag.seed(2)
        return layer(x, target) if name.endswith("Loss") else layer(x)

    if name == "MultiHeadAttention":
        # A key's bias shifts all the scores of a query alike, so its gradient is only rounding.
        layer.k_proj.bias = None
        del values[names.index("k_proj.bias")], names[names.index("k_proj.bias")]
    inputs = [*values, ag.randn(shape, dtype)] if shape else values
    assert function(*inputs).dtype in (dtype, ag.real(inputs[-1]).dtype)
    gradcheck(function, inputs, name=name)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex32", "complex128"])
def test_first_weights_have_the_same_variance_in_every_dtype(dtype):
    ag.seed(0)
    for weight, variance in [
        (nn.Linear(100, 300, dtype=dtype).weight, 2 / 400),
        (nn.Conv2D(40, 100, 3, groups=2, dtype=dtype).weight, 2 / 180),
        (nn.Linear(200, 100, nn.initializer.KaimingUniform(), dtype=dtype).weight, 2 / 200),
        (nn.Linear(200, 100, nn.initializer.Uniform(-3, 3), dtype=dtype).weight, 3),
    ]:
        assert weight.dtype.name == dtype
        assert np.mean(np.abs(stored(weight)) ** 2) == pytest.approx(variance, rel=0.04)
        if "complex" in dtype:
            assert np.var(stored(weight).imag) == pytest.approx(variance / 2, rel=0.04)


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2), nn.Dropout())
        self.heads = nn.LayerList([self.body[0], nn.Linear(2, 1, bias_attr=False)])
        self.scale = ag.asarray(2.0)

    def forward(self, x):
        return self.heads[-1](self.body(x)) * self.scale


def test_the_tree_of_parameters():
    model = Model()
    assert [name for name, _ in model.named_parameters()] == [
        *("body.0.weight", "body.0.bias", "body.1.weight", "body.1.bias", "heads.1.weight")
    ]
    assert set(model.state_dict()) - set(dict(model.named_parameters())) == {
        *("body.1._mean", "body.1._variance", "heads.0.weight", "heads.0.bias")
    }
    assert len(model.sublayers()) == 6
    assert not any(layer.training for layer in model.eval().sublayers(include_self=True))
    assert "1: Linear(weight=float32[2, 1])" in repr(model)
    for duplicate in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert duplicate.heads[0] is duplicate.body[0]
        assert duplicate(ag.ones([1, 2])).tolist() == model(ag.ones([1, 2])).tolist()


def test_a_state_dict_loads_whole_or_not_at_all():
    model, other = Model(), Model()
    before = model.body[0].weight.tolist()
    state = other.state_dict()
    with pytest.raises(ValueError, match=r"heads\.1\.weight is float32\[2, 1\], but .*\[3\]"):
        model.set_state_dict(state | {"heads.1.weight": ag.ones([3])})
    with pytest.raises(ValueError, match=r"unexpected \['extra'\]"):
        model.set_state_dict(state | {"extra": 1})
    assert model.body[0].weight.tolist() == before
    assert model.set_state_dict(state | {"extra": 1}, strict=False) == ([], ["extra"])
    assert model.body[0].weight.tolist() == other.body[0].weight.tolist()


def test_to_converts_the_parameters_for_all_who_hold_them():
    model = nn.Sequential(nn.Linear(2, 2, dtype="complex64"), nn.ModReLU(2))
    held = model.parameters()
    model.to("complex32")
    assert [x.dtype for x in held] == [ag.complex32, ag.complex32, ag.float16]
    model(ag.ones([1, 2], dtype="complex32")).backward()
    assert [x.grad.dtype for x in held] == [x.dtype for x in held]
    with pytest.raises(TypeError, match="build it with dtype='complex64'"):
        nn.Linear(2, 2).to(dtype="complex64")


def test_a_compiled_layer_follows_its_mode_and_statistics(tmp_path):
    eager = Model()
    static = ag.jit.to_static(copy.deepcopy(eager))
    for mode in ("train", "train", "eval", "train", "eval"):
        results = []
        for model in (eager, static):
            ag.seed(len(mode))
            results.append(getattr(model, mode)()(ag.randn([8, 2])))
            results[-1].backward()
        assert_close(results[1], stored(results[0]), ulps=4, floor=1)
    assert_close(static.body[1]._variance, stored(eager.body[1]._variance), ulps=2)
    assert_close(static.body[1].weight.grad, stored(eager.body[1].weight.grad), ulps=8, floor=1)

    ag.jit.save(static.train(), tmp_path / "model", [ag.jit.InputSpec([None, 2])])
    assert static.body[2].training
    x = ag.randn([3, 2])
    assert_close(ag.jit.load(tmp_path / "model")(x), stored(eager(x)), ulps=4, floor=1)
    assert_close(copy.deepcopy(static).eval()(x), stored(eager(x)), ulps=4, floor=1)


def test_attention_is_saved_with_free_sizes(tmp_path):
    layer, x = nn.MultiHeadAttention(4, 2), ag.randn([2, 3, 4])
    ag.jit.save(layer, tmp_path / "file", [ag.jit.InputSpec([None, None, 4])])
    assert_close(ag.jit.load(tmp_path / "file")(x), stored(layer(x)), ulps=4, floor=1)


def test_nothing_is_lost_in_a_conversion_or_a_swap():
    layer = nn.LayerNorm(1)
    layer.weight.grad = ag.asarray([3.0])
    layer.to("float64").set_state_dict({"weight": layer.bias, "bias": layer.weight})
    assert [x.item() for x in (layer.weight, layer.bias, layer.weight.grad)] == [0, 1, 3]


def test_running_statistics():
    layer = nn.BatchNorm1D(1, momentum=0.75, dtype="complex32")
    layer(ag.asarray([[4j], [4 + 4j]], dtype="complex32"))
    assert (layer._mean.tolist(), layer._variance.tolist()) == ([0.5 + 1j], [1.75])


def test_dropout_keeps_the_mean():
    ag.seed(0)
    kept = functional.dropout(ag.full([200, 500], 1j, dtype="complex32"), 0.75).numpy()
    assert set(kept.ravel()) == {0, 4j}
    assert kept.imag.mean() == pytest.approx(1, abs=0.02)
    by_row = functional.dropout(ag.ones([50, 4]), axis=0).numpy()
    assert {tuple(row) for row in by_row} == {(0, 0, 0, 0), (2, 2, 2, 2)}


@pytest.mark.parametrize("shape", [(70, 2, 18, 20), (1, 2, 150, 130)])
def test_a_convolution_in_many_pieces(shape):
    ag.seed(0)
    x, weight = (ag.randn(size, "complex128") for size in (shape, (2, 2, 3, 3)))
    x.requires_grad = weight.requires_grad = True
    y = functional.conv2d(x, weight, stride=[2, 1], padding=1)
    padded = np.pad(x.numpy(), [(0, 0), (0, 0), (1, 1), (1, 1)])
    maps = [scipy.signal.correlate(padded, w[None].conj(), "valid") for w in weight.numpy()]
    assert_close(y, np.concatenate(maps, 1)[:, :, ::2], ulps=16, floor=8)
    # It is linear in each, so each gradient's inner product with its input is the same number.
    seed = ag.randn(y.shape, "complex128")
    for given, gradient in zip((x, weight), ag.grad(y, [x, weight], seed), strict=True):
        assert np.vdot(gradient.numpy(), given.numpy()) == pytest.approx(
            np.vdot(seed.numpy(), y.numpy()), rel=1e-11
        )


def test_extreme_values_stay_finite():
    large = ag.asarray([[6e4, -6e4]], dtype="float16")
    assert functional.layer_norm(large, 2).tolist() == [[1, -1]]
    assert_close(functional.rms_norm(ag.asarray([3e38, -3e38]), 2), [1, -1], ulps=2)
    assert functional.cross_entropy(large, ag.asarray([0])).item() == 0
    logits = ag.asarray([np.inf, -np.inf, 1e4])
    losses = functional.binary_cross_entropy_with_logits(
        logits, ag.asarray([1, 0, 0]), None, "none"
    )
    assert losses.tolist() == [0, 0, 1e4]
    assert functional.cross_entropy(large, ag.asarray([-100])).item() == 0


def test_a_layer_is_not_an_instance_of_its_sibling():
    assert not isinstance(nn.Conv1D(1, 1, 1), nn.Conv2D)
    assert not isinstance(nn.BatchNorm1D(1), nn.BatchNorm2D)
    assert not isinstance(nn.Pad1D(1), nn.Pad2D)


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize(("size", "stride", "padding"), [(2, 2, 0), (3, 2, 1), (6, 3, 0)])
def test_max_pooling_gives_the_first_largest_position(size, stride, padding, data_format):
    x = np.random.default_rng(0).integers(0, 3, [2, 2, 4, 5]).astype("float16")
    x[0, 0], x[1, 1, 2, 1:3] = -np.inf, np.nan
    order = (0, 1, 2, 3) if data_format == "NCHW" else (0, 2, 3, 1)
    pool = nn.MaxPool2D(size, stride, padding, True, ceil_mode=True, data_format=data_format)
    results = pool(ag.asarray(x.transpose(order)))
    out, mask = (result.numpy().transpose(np.argsort(order)) for result in results)
    assert out.shape[2:] == {2: (2, 3), 3: (3, 3), 6: (1, 1)}[size]
    for n, c, i, j in np.ndindex(out.shape):
        top, left = i * stride - padding, j * stride - padding
        window = np.s_[max(top, 0) : top + size, max(left, 0) : left + size]
        first = np.argmax(x[n, c][window])
        assert mask[n, c, i, j] == np.arange(20).reshape(4, 5)[window].flat[first]
        np.testing.assert_equal(out[n, c, i, j], x[n, c][window].flat[first])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: functional.conv2d(x, x[:, :1]), ValueError, "conv2d: 2 channels in 1 groups"),
        (lambda x: functional.conv2d(x[..., :2], x), ValueError, "window of 4 .* length of 2"),
        (lambda x: functional.conv2d(x, x, stride=0), ValueError, "stride must be from 1"),
        (lambda x: functional.conv2d(x, x, padding="FULL"), ValueError, "not 'FULL'"),
        (lambda x: functional.conv2d(x, x, x), ValueError, "the bias is"),
        (lambda x: functional.conv1d(x, x), ValueError, "conv1d: expected 3 axes"),
        (lambda x: functional.conv2d_transpose(x, x, output_size=9), ValueError, "7 to 7 .* not 9"),
        (lambda x: functional.avg_pool2d(x, 2, padding=2), ValueError, "with no elements"),
        (lambda x: functional.max_pool2d(x, 5), ValueError, "window of 5 .* length of 4"),
        (lambda x: functional.max_pool2d(x, 6, 2, ceil_mode=True), ValueError, "window of 6"),
        (lambda x: functional.pad(x, [4, 0], "reflect"), ValueError, "too short to reflect"),
        (lambda x: functional.pad(x, [1, -1]), ValueError, "pad must be pairs"),
        (
            lambda x: functional.embedding(ag.asarray([-1]), x[0, 0]),
            IndexError,
            "no row -1 among 4",
        ),
        (
            lambda x: functional.cross_entropy(x[0, 0, :1], ag.asarray([4])),
            IndexError,
            "no class 4",
        ),
        (lambda x: functional.cross_entropy(x, x[..., 0]), TypeError, "unless soft_label"),
        (lambda x: functional.mse_loss(x[0, 0, 0], x[0, 0, :, :1]), ValueError, "does not fit"),
        (lambda x: functional.dropout(x, 2), ValueError, r"p must be in \[0, 1\]"),
        (lambda x: functional.layer_norm(x, 3), ValueError, "does not end in"),
        (lambda x: nn.AvgPool2D(size=2), TypeError, "AvgPool2D: .*kernel_size"),
        (lambda x: nn.Conv2D(3, 2, 1, groups=2), ValueError, "2 groups do not divide"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(ag.ones(IMAGES))
