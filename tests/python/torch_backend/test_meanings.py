"""What a PyTorch program means does not change under the backend."""

import pytest
import torch
from support.compiling import agrees, watching
from torch._dynamo.testing import CompileCounterWithBackend

import argand as ag
from argand.torch import _segment

pytestmark = [pytest.mark.host, pytest.mark.unsanitized]


def real(*shape):
    return torch.randn(shape, requires_grad=True)


def complex64(*shape):
    return torch.randn(shape, dtype=torch.complex64, requires_grad=True)


def compiled(function, **options):
    return torch.compile(function, backend="argand", **options)


def test_promotion():
    def mix(whole, half, double, flag, z):
        return [
            *(whole * 2.5, whole / 3, whole + half, half * double, half + double[None], flag + 1),
            *(
                flag * half,
                z * double,
                whole * 1j,
                half == 0.1,
                whole > 0.5,
                2**whole,
                1 - flag * 1,
            ),
            *(torch.where(flag, whole, 1.5), torch.cat([whole, half]), flag.sum(), whole.sqrt()),
            *(whole.to(torch.uint8) - 3, (half * 90).to(torch.uint8), whole // -2, whole % -3),
        ]

    half = torch.tensor([0.1, -1.5, 2.25], dtype=torch.float16)
    whole, flag = torch.tensor([0, 1, 5], dtype=torch.int32), torch.tensor([True, False, True])
    agrees(mix, whole, half, torch.tensor(1.1, dtype=torch.float64), flag, complex64(3))


def test_overloads_with_python_numbers():
    aten = torch.ops.aten

    def numbers(whole, x, z):
        return [
            *(whole << 2, whole >> 1, whole << whole, whole >> whole, whole & 3, whole | 8),
            *(
                whole ^ 5,
                whole ^ whole.flip(0),
                aten.bitwise_left_shift(whole, 1),
                x.all(),
                x.any(),
            ),
            *(whole.bitwise_left_shift(whole), whole.bitwise_right_shift(whole), x.clamp_max(0)),
            *(
                aten.bitwise_right_shift(whole, 1),
                x.copysign(-1),
                x.fmod(0.3),
                torch.remainder(2, whole),
            ),
            *(aten.div.Scalar_mode(whole, 2, rounding_mode="trunc"), aten.fill.Tensor(x, x[0])),
            *(z * 2j - 1j, z / (1 + 1j), aten.conj_physical(z), aten.arange.start(2, 5) * x),
        ]

    agrees(numbers, torch.tensor([1, 2, 7]), real(3), complex64(3))


def test_lazy_conjugate_and_negative_bits():
    def lazy(z, w, x):
        return z.mH @ w, z * x, (z * w).conj(), (z + w).conj().imag, z.conj().imag * x, w.conj().mT

    agrees(lazy, complex64(3, 3), complex64(3, 3), real(3))
    z, w = complex64(3, 3), complex64(3, 3)
    function = compiled(lambda a, b: (a * b).exp() @ a)
    for args in [(z, w), (z.conj(), w), (z.mH, w.conj()), (z.conj().imag, w.imag), (z, w)]:
        results = function(*args), (args[0] * args[1]).exp() @ args[0]
        seed = torch.randn_like(results[1]).conj()
        torch.testing.assert_close(*([y, *torch.autograd.grad(y, (z, w), seed)] for y in results))


def test_operators_that_stay_keep_their_own_conjugates():
    agrees(lambda z: torch.linalg.pinv(z * 2), complex64(4, 2))


def test_results_have_eager_strides():
    def layouts(x, images):
        return (
            *(x.t() * 2, (x + 1)[:, ::2], x.exp().expand(2, 4, 6), x.t().contiguous(), x.flip(0)),
            *(images.relu(), images.sum(1), torch.linalg.inv(x[:, :4]), torch.zeros_like(x.t())),
            *(
                torch.fft.fft(x, dim=0),
                torch.fft.rfft2(images),
                (x * 2).as_strided((2, 2), (1, 3), 2),
            ),
        )

    agrees(layouts, real(4, 6), torch.randn(2, 3, 4, 4).to(memory_format=torch.channels_last))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_aliases(requires_grad):
    def aliases(x):
        y = x * 2
        return x[1:], y, y.t()[1], y.clone(), x.clone(), x * 2

    x = torch.ones(3, 2, requires_grad=requires_grad)
    of_input, y, of_result, *copies = compiled(aliases)(x)
    assert of_input.data_ptr() == x[1:].data_ptr()
    with torch.no_grad():
        y += 1
    assert of_result.tolist() == [3, 3, 3]
    assert [copy[0, 0].item() for copy in copies] == [2, 1, 2]
    assert len({tensor.data_ptr() for tensor in (x, y, *copies)}) == 5


def test_a_result_outlives_later_calls_and_takes_writes():
    function, x = compiled(lambda x: (x * 2, torch.zeros(3) + 1)), real(3)
    first, ones = function(x)
    first.mul_(3), ones.zero_()
    assert function(x + 1)[1].tolist() == [1, 1, 1]
    torch.testing.assert_close((first, *torch.autograd.grad(first.sum(), x)), (x * 6, x * 0 + 6))


def test_writes_to_arguments_and_through_views():
    def writes(cache, state, z):
        cache[:, 2] = z.real[:2].detach()
        state.mul_(0.5).add_(cache.sum(0))
        y = z * 1
        y.imag[1:] = y.real[:-1] * 2
        y[y.real > 0] = 1j
        y[torch.tensor([0, 2])] += 1
        square = torch.zeros(4, 4, dtype=z.dtype)
        square.diagonal().copy_(y)
        return square, cache * state

    agrees(writes, torch.randn(2, 4), torch.randn(4), complex64(4))


def test_a_loop_of_writes_keeps_the_values_that_are_read_later():
    def fill(x):
        out, kept = torch.zeros(6, 3), []
        for row in range(1, 6):
            out[row] = out[row - 1] * 0.5 + x[row]
            if row in (2, 4):
                kept.append(
                    out[1:].clone() if row == 2 else out.t()[0].to(torch.float32, copy=True)
                )
        out[0] = out[5]
        out[1:] = out[:-1].clone()
        return out, kept[0] + 1, kept[1] + 1

    agrees(fill, real(6, 3))
    agrees(fill, torch.randn(6, 3))


def test_a_loop_of_writes_copies_the_tensor_once(monkeypatch):
    def fill(x):
        out = x.clone()
        for row in range(1, 8):
            out[row] = out[row - 1] * 0.5
        return out

    overwriting, lower = [], _segment.lower
    monkeypatch.setattr(
        _segment, "lower", lambda *args: overwriting.append(args[2]) or lower(*args)
    )
    compiled(fill)(torch.ones(8, 2))
    assert sum(overwriting) == 6


def test_a_write_to_part_of_an_argument_copies_no_more(capsys):
    def step(cache, log, history, x):
        cache[1] += x
        cache[2:, :] = x.exp()
        log.index_copy_(0, torch.tensor([1]), x[:1])
        # This one is read both before and after, so it needs its copy.
        before = history.t()
        total = before.cumsum(0).cummax(0).values * before
        history[0] = x
        return cache @ x + log.sum(), cache[1], total, history * 2

    args = torch.randn(4, 3), torch.randn(2), torch.randn(2, 3), torch.randn(3)
    agrees(step, *args, options={"report": True})
    assert "4 x write_to_argument: it writes in place" in capsys.readouterr().out


def test_overlapping_arguments():
    def shift(a, b):
        a.add_(1)
        return a * b

    x, y = torch.arange(5.0), torch.arange(5.0)
    assert torch.equal(compiled(shift)(x[1:], x[:-1]), shift(y[1:], y[:-1])) and torch.equal(x, y)


def test_ties_in_gradients():
    def ties(x, images):
        return (
            *(x.max(), x.amax(1), x.max(1).values, x.min(0).values, torch.maximum(x, x.flip(1))),
            *(x.clamp(0, 1), x.relu(), x.abs(), x.sort(descending=True).values, x.norm(dim=0)),
            torch.nn.functional.max_pool2d(images, 2),
        )

    x = torch.tensor([[1.0, 0, 1], [1, 0, -1]], requires_grad=True)
    agrees(ties, x, torch.ones(1, 1, 4, 4, requires_grad=True))


def test_new_sizes_need_no_new_compilation():
    def spectrum(x, scale):
        rows = torch.fft.rfft(x.view(x.shape[0] * 2, -1)).t()[1:]
        ramp = torch.arange(rows.shape[1]) / x.numel()
        return (rows * (ramp * scale)).abs().t().sum(0, keepdim=True), torch.cat([x, x[:1]]).t() * 2

    counter = CompileCounterWithBackend("argand")
    function = torch.compile(spectrum, backend=counter, dynamic=True)
    with watching() as (names, errors):
        for rows, columns, scale in [(3, 16, 2), (5, 20, 3), (4, 14, 2), (3, 16, 7)]:
            x = real(rows, columns)
            results = function(x, scale), spectrum(x, scale)
            found = [[*y, *torch.autograd.grad(y[0].sum() + y[1].sum(), x)] for y in results]
            torch.testing.assert_close(*found, check_stride=True, rtol=1e-4, atol=1e-4)
    assert counter.frame_count == 1 and "_fft_r2c" in names and not errors


def test_a_float_that_varies():
    function, x = compiled(lambda x, rate: (x * rate).exp() + rate), torch.randn(4)
    for rate in (0.5, 0.25, -0.0, 2.0):
        torch.testing.assert_close(function(x, rate), (x * rate).exp() + rate)


def test_sizes_that_depend_on_data():
    agrees(lambda x: (x.exp()[x > 0] * 2).sum() * x, real(9), fullgraph=True)


def test_autocast():
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU(), torch.nn.LayerNorm(8))
    with torch.autocast("cpu", dtype=torch.bfloat16):
        assert "addmm" in agrees(model, real(4, 8), tolerance=3e-2)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_no_grad(mode):
    x = complex64(3)
    with mode():
        result = compiled(lambda x: x.exp() * x.conj())(x)
        assert not result.requires_grad
        torch.testing.assert_close(result, x.exp() * x.conj())


def test_a_graph_can_be_retained():
    function, x = compiled(lambda x: (x @ x).tanh().sum()), real(3, 3)
    (expected,) = torch.autograd.grad(function(x), x)
    loss = function(x)
    for _ in range(2):
        assert torch.equal(torch.autograd.grad(loss, x, retain_graph=True)[0], expected)


def test_random_operators_draw_what_eager_mode_draws():
    def noisy(x):
        first = torch.nn.functional.dropout(x.exp(), 0.5)
        return torch.bernoulli(first.sigmoid()) + torch.randn(8), torch.rand_like(x) * first

    agrees(noisy, real(8))


def test_argands_own_settings_make_no_difference():
    with ag.amp.auto_cast(dtype="bfloat16"), ag.no_grad():
        agrees(lambda x: x @ x, real(8, 8), tolerance=1e-6)


@pytest.mark.parametrize(
    ("function", "good", "bad"),
    [
        (lambda x: torch.arange(3.0)[x] * 2, [0, -1], [0, 3]),
        (lambda x: torch.arange(3.0).gather(0, x) * 2, [0, 1], [0, -1]),
        (lambda x: torch.nn.functional.embedding(x, torch.eye(3)), [0, 1], [0, -1]),
        (lambda x: torch.nn.functional.cross_entropy(torch.eye(2), x), [0, -100], [0, 2]),
        (lambda x: 7 // x, [1, 2], [1, 0]),
        (lambda x: torch.linalg.solve(x.diag(), x), [1.0, 2], [1.0, 0]),
        (lambda x: torch.linalg.cholesky(x.diag()), [1.0, 2], [1.0, -1]),
    ],
)
def test_errors_are_pytorchs(function, good, bad):
    good, bad, ours = torch.tensor(good), torch.tensor(bad), compiled(function)
    with pytest.raises((IndexError, RuntimeError)) as expected:
        function(bad)
    for _ in range(2):
        with pytest.raises(expected.type) as found:
            ours(bad)
        assert str(found.value) == str(expected.value)
        with watching() as (_, errors):
            torch.testing.assert_close(ours(good), function(good))
        assert not errors


def test_a_failure_that_pytorch_reports_as_a_value():
    matrices = torch.stack([torch.eye(2), -torch.eye(2)])
    assert compiled(lambda x: torch.linalg.cholesky_ex(x * 2).info)(matrices).tolist() == [0, 1]


def test_signed_zeros_and_infinities():
    def edges(z, x, y):
        return (-z).sqrt(), (-z).log(), (-z).angle(), x.angle(), x // y

    x = torch.tensor([-0.0, 1, -1, 1, 0])
    y = torch.tensor([1, -torch.inf, torch.inf, torch.inf, -torch.inf])
    agrees(edges, torch.tensor([4 + 0j, -4 + 0j, 1j]), x, y)
    agrees(torch.nn.functional.hardtanh, torch.tensor([torch.nan, 0.5], requires_grad=True))


def test_nan_in_a_matrix():
    good, bad = torch.eye(2), torch.tensor([[1, torch.nan], [torch.nan, 1]])
    factorise = compiled(lambda a: torch.linalg.cholesky_ex(a).info)
    assert [factorise(a).item() for a in (good, good, bad, good)] == [0, 0, 2, 0]
    assert torch.equal(compiled(lambda a, b: torch.addmm(a, b, a, alpha=0))(good, bad), good)


def test_attention_with_a_row_that_a_large_number_masks():
    query, key, value = operands = [real(1, 2, 3, 4) for _ in range(3)]
    attend = compiled(lambda *args: torch.nn.functional.scaled_dot_product_attention(*args))
    for lowest in (0, 0, -1e9, torch.finfo().min, 0):
        mask = torch.zeros(3, 3)
        mask[0] = lowest
        plain = (query @ key.mT / 2 + mask).softmax(-1) @ value
        torch.testing.assert_close(
            torch.autograd.grad(attend(*operands, mask).sum(), operands),
            torch.autograd.grad(plain.sum(), operands),
        )
