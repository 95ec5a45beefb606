import evidential_classifier
import numpy as np
import pytest
import spectral_network

import argand as ag
from examples import hologram, ising_ground_state, mmse_receiver, neural_quantum_state, quickstart


@pytest.mark.parametrize(
    ("dtype", "limit"), [(ag.complex128, 1e-12), (ag.complex64, 1e-5), (ag.complex32, 2e-2)]
)
def test_the_weights_are_recovered(dtype, limit):
    assert quickstart.fit(dtype) < limit


@pytest.mark.host
def test_the_quickstart_reports_every_operator(capsys):
    quickstart.main()
    assert capsys.readouterr().out.count("ns a result") == 10


@pytest.mark.host
@pytest.mark.parametrize(("dtype", "least"), [("complex64", 0.99), ("complex32", 0.98)])
def test_the_hologram_shows_the_picture(dtype, least):
    phase, correlation = hologram.design(dtype, steps=200)
    far = np.abs(np.fft.fft2(np.exp(1j * phase.numpy().astype(float))))
    expected = np.corrcoef(far.ravel(), hologram.picture(128).numpy().ravel())[0, 1]
    assert expected > least
    assert correlation == pytest.approx(expected, abs=1e-4)


def test_the_hologram_is_plotted(tmp_path):
    hologram.main(["--steps", "2", "--plot", str(tmp_path / "plot.png")])
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.host
@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
def test_the_receiver_learns_the_noise_power(dtype):
    history, error, theory = mmse_receiver.learn(dtype, channels=512)
    assert history[-1] == pytest.approx(0.1, abs=0.01)
    assert error == pytest.approx(theory, rel=0.02)


@pytest.mark.host
@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
def test_the_circuit_finds_the_ground_state(dtype):
    # The open chain's closed form, from its free fermions.
    exact = 1 - 1 / np.sin(np.pi / (4 * ising_ground_state.QUBITS + 2))
    assert 0 <= ising_ground_state.minimise(dtype)[-1] - exact < 2e-3


@pytest.mark.host
def test_the_neural_quantum_state_finds_the_ground_state():
    weights = neural_quantum_state.train()[0].numpy().astype(complex)
    numbers = np.arange(1024)
    spins = 1 - 2 * (numbers[:, None] >> np.arange(10) & 1)
    hamiltonian = np.diag(-(spins * np.roll(spins, 1, axis=1)).sum(axis=1)).astype(float)
    for bit in range(10):
        hamiltonian[numbers, numbers ^ 1 << bit] = -1
    state = np.cosh(spins @ weights).prod(axis=1)
    energy = np.vdot(state, hamiltonian @ state).real / np.vdot(state, state).real
    assert energy == pytest.approx(np.linalg.eigvalsh(hamiltonian)[0], rel=1e-3)


@pytest.mark.host
@pytest.mark.parametrize("example", [ising_ground_state, mmse_receiver, neural_quantum_state])
def test_an_example_plots(example, tmp_path):
    example.main(["--steps", "2", "--plot", str(tmp_path / "plot.png")])
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.host
@pytest.mark.parametrize(
    ("dtype", "mixed"),
    [
        ("float32", False),
        *((dtype, mixed) for dtype in ("float16", "bfloat16") for mixed in (False, True)),
    ],
)
def test_the_evidential_classifier_learns(dtype, mixed):
    assert evidential_classifier.fit(dtype, mixed)[-1] >= 0.95


@pytest.mark.host
@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
def test_the_spectral_network_learns(dtype):
    assert spectral_network.fit(dtype)[-1] >= 0.95
