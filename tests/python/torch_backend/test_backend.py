"""What stays in PyTorch, the threads, and the dtypes that eager PyTorch lacks."""

import subprocess
import sys

import pytest
import torch
from support.compiling import agrees, watching

import argand as ag
from argand.torch import _segment

pytestmark = [
    pytest.mark.host,
    pytest.mark.unsanitized,
    pytest.mark.filterwarnings("ignore:ComplexHalf"),
]


def test_argand_does_not_import_pytorch():
    code = "import sys, argand, argand.paddle; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_what_stays_makes_few_pieces_and_is_reported(capsys):
    def branches(x):
        parts = [torch.special.bessel_j0((x + shift).exp()).sin() for shift in range(3)]
        return sum(parts) + torch.rand(4)

    agrees(branches, torch.randn(4), options={"report": True})
    assert capsys.readouterr().out.splitlines() == [
        "argand: inference graph, operators in Argand: 13, segments: 2, operators in PyTorch: 4",
        "  3 x special_bessel_j0: the table lacks it",
        "  1 x rand: it is random",
    ]


def test_an_operator_that_argand_refuses_stays_from_then_on(capsys):
    def wraps(x):
        return (x + 300) * 2

    function = torch.compile(wraps, backend="argand", options={"report": True})
    x = torch.tensor([1, 2], dtype=torch.uint8)
    assert torch.equal(function(x), wraps(x))
    assert "1 x add.Tensor: Argand refused it" in capsys.readouterr().out
    with watching() as (names, errors):
        assert torch.equal(function(x), wraps(x))
    assert names == {"mul.Tensor"} and not errors


def test_an_unknown_option():
    with pytest.raises(Exception, match=r"only option is 'report', but it got \['reprot'\]"):
        torch.compile(torch.exp, backend="argand", options={"reprot": True})(torch.ones(2))


def test_custom_operators_keep_their_effects():
    @torch.library.custom_op("argand_tests::double_", mutates_args=["x"])
    def double_(x: torch.Tensor) -> None:
        x.mul_(2)

    def around(x):
        y = x.exp()
        before = y + 1
        double_(y)
        return before * y

    agrees(around, torch.randn(5))


def test_tensors_cross_without_a_copy(monkeypatch):
    seen, call = [], _segment.on_torch_threads

    def spy(*args):
        results = call(*args)
        seen.extend(x.numpy().ctypes.data for x in (args[-1][0], results[0][0]))
        return results

    monkeypatch.setattr(_segment, "on_torch_threads", spy)
    x = torch.randn(40, 30, dtype=torch.complex64).mH
    result = torch.compile(torch.exp, backend="argand")(x)
    assert seen == [x.data_ptr(), result.data_ptr()]


def test_argand_follows_pytorchs_thread_count(monkeypatch):
    counts, lower = set(), _segment.lower
    monkeypatch.setattr(_segment, "lower", lambda *a: counts.add(ag.get_num_threads()) or lower(*a))
    theirs, ours = torch.get_num_threads(), ag.get_num_threads()
    try:
        torch.set_num_threads(ours + 1)
        agrees(lambda x: torch.special.bessel_j0(x * 2).exp(), torch.randn(1 << 17))
    finally:
        torch.set_num_threads(theirs)
    assert counts == {ours + 1} and ag.get_num_threads() == ours


@pytest.mark.parametrize(
    "function",
    [
        lambda z: torch.bmm(z, z.mH),
        lambda z: z.exp() * z.sqrt(),
        lambda z: z.sum(1) * z.sum(),
        lambda z: torch.linalg.solve(z, z.mT),
        lambda z: torch.fft.ifft2(torch.fft.fft(z) * z),
        lambda z: torch.fft.irfft(z),
        # The table lacks this one.
        lambda z: torch.nn.functional.pad(z, (1, 2), "replicate"),
    ],
)
def test_complex32(function):
    narrow = (torch.randn(2, 4, 4, dtype=torch.complex64) / 4 + torch.eye(4)).to(torch.complex32)
    wide = narrow.to(torch.complex128).requires_grad_()
    expected = function(wide)
    found = torch.compile(function, backend="argand")(narrow.requires_grad_())
    assert found.dtype in (torch.complex32, torch.float16)
    seed = torch.randn_like(expected).to(found.dtype)
    (gradient,) = torch.autograd.grad(found, narrow, seed)
    assert gradient.dtype == torch.complex32
    truths = expected, *torch.autograd.grad(expected, wide, seed.to(expected.dtype))
    for x, truth in zip((found, gradient), truths, strict=True):
        assert (x.to(truth.dtype) - truth).norm() < 4e-3 * truth.norm()
