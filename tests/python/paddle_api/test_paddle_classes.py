"""Paddle's Tensor, Parameter, layers and optimisers, with `import argand.paddle as paddle`."""

import copy
import gc
import inspect
import math
import pickle
import weakref

import numpy as np
import pytest

import argand as ag
import argand.paddle as paddle
from argand.paddle import nn

F = nn.functional
T = paddle.to_tensor


class Doubling(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        assert type(gradient) is paddle.Tensor
        return gradient * 2


def gradient_through_a_layer(x):
    x.stop_gradient = False
    Doubling.apply(x).sum().backward()
    return x.grad


@pytest.mark.parametrize(
    "make",
    [
        lambda x: 1 - x,
        lambda x: -x[0],
        lambda x: np.ones(2) * x,
        lambda x: x.T.detach(),
        lambda x: next(iter(x)),
        lambda x: x.split(2)[1],
        lambda x: ag.sin(x),
        lambda x: copy.deepcopy(x),
        lambda x: nn.Linear(2, 2)(x),
        lambda x: nn.GRU(2, 3)(x[None])[1],
        lambda x: paddle.linalg.svd(x)[0],
        lambda x: paddle.distribution.Normal(0.0, 1.0).sample([2]),
        lambda x: paddle.distribution.Normal(0.0, 1.0).mean,
        lambda x: paddle.func.grad(lambda a: a.std())(x),
        lambda x: [paddle.jit.to_static(lambda a: a + 1, pure=True)(x) for _ in range(2)][1],
        lambda x: paddle.jit.to_static(pure=True)(lambda a: a + 1)(x),
        lambda x: next(iter(paddle.io.DataLoader([np.ones(2)] * 3, batch_size=2))),
        lambda x: paddle.Tensor(np.ones(2)),
        gradient_through_a_layer,
    ],
)
def test_results_keep_the_class(make):
    assert type(make(T([[1.0, 2.0], [3.0, 5.0]]))) is paddle.Tensor
    assert type(ag.ones([1])) is ag.Tensor


def test_a_cycle_through_an_attribute_is_freed():
    x = T([1.0])
    x.itself, alive = [x], weakref.ref(x)
    del x
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("make", "is_view"),
    [
        (lambda x: x.flip(0), False),
        (lambda x: x.split(2)[0], False),
        (lambda x: x.conj(), False),
        (lambda x: x.expand([2, 2]), False),
        (lambda x: paddle.einsum("ij->ji", x), False),
        (lambda x: x.unbind()[0], True),
        (lambda x: x.diagonal(), True),
        (lambda x: x.T.diagonal(1), True),
        (lambda x: x.astype("float32"), True),
    ],
)
def test_a_write_reaches_the_source_where_it_does_in_paddle(make, is_view):
    x = paddle.zeros([2, 2])
    make(x).add_(T(1.0))
    assert x.any().item() == is_view


def test_dtypes_follow_paddle():
    assert (T([1.0]) * T(2.0, "float64")).dtype is ag.float32
    assert paddle.add(T(2), T([1], "int32")).dtype is ag.int32
    assert (T([1]) * T(2.0, "float64")).dtype is ag.float64
    assert T([np.float64(1)]).dtype is ag.float32


def test_a_gradient_that_was_read_follows_its_tensor():
    x = T([1.0], stop_gradient=False)
    y = x * 3
    y.retain_grads()
    (y * 2).backward()
    gradient = x.grad
    (x * 4).backward()
    assert (gradient.item(), y.grad.item()) == (10, 2)
    x.clear_grad()
    assert gradient.item() == 0


def test_only_a_parameter_is_one():
    layer = nn.BatchNorm2D(2)
    layer.plain = T([1.0], stop_gradient=False)
    layer.extra = paddle.create_parameter([1], "float32", attr=paddle.ParamAttr(trainable=False))
    frozen = {name: p.stop_gradient for name, p in layer.named_parameters()}
    assert frozen == {
        "weight": False,
        "bias": False,
        "_mean": True,
        "_variance": True,
        "extra": True,
    }
    with pytest.raises(TypeError, match="weight is a parameter"):
        layer.weight = T([1.0, 2.0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_layer_trains_apart(duplicate):
    layer = nn.Linear(1, 1, paddle.ParamAttr(learning_rate=0.5))
    layer(T([1.0])).backward()
    gradient = layer.weight.grad
    other = duplicate(layer)
    other.clear_gradients()
    other(T([5.0])).backward()
    assert (gradient.item(), other.weight.grad.item()) == (1, 5)
    assert other.weight.optimize_attr == {"learning_rate": 0.5}
    assert [type(p) for p in other.parameters()] == [nn.Parameter] * 2


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("Transformer", (4, 2, 1, 2, 8)), ("LSTM", (2, 3, 2)), ("PReLU", ()), ("Bilinear", (1, 2, 3))],
)
def test_the_parts_of_a_layer_are_paddles_too(name, arguments):
    layer = getattr(nn, name)(*arguments)
    assert list(layer.state_dict()) == list(getattr(ag.nn, name)(*arguments).state_dict())
    assert all(isinstance(p, nn.Parameter) for p in layer.parameters())
    assert all(type(part) is getattr(nn, type(part).__name__) for part in layer.sublayers())


def test_every_class_can_be_had():
    for module in (nn, nn.initializer, paddle.optimizer, paddle.optimizer.lr, paddle.distribution):
        for name in dir(module):
            found = getattr(module, name, None)
            assert not inspect.isclass(found) or pickle.loads(pickle.dumps(found)) is found


def test_weight_norm_trains():
    layer = nn.utils.weight_norm(nn.Linear(2, 3))
    layer(paddle.ones([2])).sum().backward()
    assert sorted(n for n, p in layer.named_parameters() if p.grad is not None) == [
        *("bias", "weight_g", "weight_v")
    ]


def test_first_values():
    paddle.seed(0)
    kaiming = nn.initializer.KaimingUniform(negative_slope=5**0.5)
    for layer, variance in [
        (nn.Conv2D(1024, 1024, 3, groups=1024), 2 / (9 * 1024)),
        (nn.Conv2DTranspose(64, 32, 3), 2 / (9 * 96)),
        (nn.Linear(1000, 100, kaiming), 2 / 1000),
    ]:
        assert layer.weight.std().item() == pytest.approx(math.sqrt(variance), rel=0.03)


def test_apply_takes_the_children_in_order():
    seen = []
    nn.Sequential(nn.ReLU(), nn.Sequential(nn.Tanh())).apply(seen.append)
    assert [type(layer) for layer in seen] == [nn.ReLU, nn.Tanh, nn.Sequential, nn.Sequential]


def test_pooling():
    x = paddle.ones([1, 1, 2, 2], requires_grad=True)
    y, mask = nn.MaxPool2D(2, return_mask=True)(x)
    y.backward()
    assert (x.grad.flatten().tolist(), mask.dtype) == ([1, 0, 0, 0], ag.int32)
    with pytest.raises(ValueError, match="would hold no element"):
        nn.AvgPool2D(2, 2, 1, ceil_mode=True)(paddle.ones([1, 1, 3, 3]))


def test_the_padding_same_ignores_the_dilation():
    layer = nn.Conv2D(1, 1, 2, 1, "SAME", 2, weight_attr=nn.initializer.Constant(1), bias=False)
    x = paddle.ones([1, 1, 4, 4])
    for y in layer(x), F.conv2d(x, layer.weight, padding="SAME", dilation=2):
        assert y[0, 0, 0].tolist() == [4, 4, 4, 2]


def test_weights_apply_to_smoothed_labels():
    logits, weight = np.array([[1.0, 2], [3, 1]]), np.array([1.0, 3])
    soft = np.eye(2) * 0.9 + 0.05
    losses = np.log(np.exp(logits).sum(1)) - (soft * logits).sum(1)
    found = nn.CrossEntropyLoss(T(weight), label_smoothing=0.1)(T(logits), T([0, 1]))
    assert found.item() == pytest.approx(np.average(losses, weights=soft @ weight))


def parameter(**options):
    attr = paddle.ParamAttr(initializer=nn.initializer.Constant(2), **options)
    return paddle.create_parameter([1], "float64", attr=attr)


L1, L2 = paddle.regularizer.L1Decay, paddle.regularizer.L2Decay


@pytest.mark.parametrize(
    ("attr", "options", "step"),
    [
        ({"learning_rate": 0.5}, {}, 1.5),
        ({"trainable": False}, {}, 0),
        ({}, {"weight_decay": L1(0.25)}, 3.25),
        ({"regularizer": L2(0.25)}, {"weight_decay": 10.0}, 3.5),
        ({}, {"grad_clip": nn.ClipGradByGlobalNorm(1)}, 0.6),
        ({"need_clip": False}, {"grad_clip": nn.ClipGradByGlobalNorm(1)}, 3),
    ],
)
def test_an_optimiser_honours_each_parameters_options(attr, options, step):
    own, other = parameter(**attr), parameter()
    optimizer = paddle.optimizer.SGD(1.0, [own, other], **options)
    (3 * own + 4 * other).backward()
    optimizer.step()
    assert own.item() == pytest.approx(2 - step)


def test_adam_steps_on_a_cleared_gradient_with_each_groups_betas():
    first, second = parameter(), parameter()
    groups = [{"params": [first]}, {"params": [second], "beta1": 0.5}]
    optimizer = paddle.optimizer.Adam(0.1, beta2=T([0.75]), epsilon=0, parameters=groups)
    (first + second).backward()
    optimizer.step()
    optimizer.clear_grad()
    optimizer.step()
    for found, beta in (first, 0.9), (second, 0.5):
        assert found.item() == pytest.approx(1.9 - 0.1 * beta / (1 + beta) / math.sqrt(3 / 7))


def test_categorical_divides_its_logits_by_their_sum():
    family = paddle.distribution.Categorical(T([1.0, 3.0]))
    assert family.probs(T([0, 1])).tolist() == [0.25, 0.75]
    assert paddle.distribution.kl_divergence(family, family).shape == [1]


def test_metrics():
    scores, labels = np.array([0.1, 0.4, 0.6, 0.8, 0.9]), np.array([0, 1, 0, 0, 1])
    both = np.stack([1 - scores, scores], 1)
    precision, recall, auc = paddle.metric.Precision(), paddle.metric.Recall(), paddle.metric.Auc()
    accuracy = paddle.metric.Accuracy(topk=(1, 2))
    precision.update(scores, labels), recall.update(T(scores), labels), auc.update(both, labels)
    accuracy.update(accuracy.compute(T(both), T(labels)))
    found = [metric.accumulate() for metric in (precision, recall, auc, accuracy)]
    assert found == [1 / 3, 1 / 2, 4 / 6, [2 / 5, 1]]


def test_numpys_seed_repeats_a_shuffle():
    def order():
        np.random.seed(3)
        return next(iter(paddle.io.DataLoader(range(9), batch_size=9, shuffle=True))).tolist()

    assert order() == order() == np.random.RandomState(3).permutation(9).tolist()


@pytest.mark.host
def test_mixed_precision_does_nothing_on_the_cpu():
    with pytest.warns(UserWarning, match="nothing on the CPU"), paddle.amp.auto_cast():
        assert (paddle.ones([2]) @ paddle.ones([2])).dtype is ag.float32


def test_what_is_out_of_scope_says_so():
    with pytest.raises(AttributeError, match="scope leaves out sparse tensors"):
        _ = paddle.sparse
    with pytest.raises(ValueError, match="FLAGS_check_nan_inf=True is not offered"):
        paddle.set_flags({"FLAGS_check_nan_inf": True})
