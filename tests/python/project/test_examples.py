import json

import evidential_classifier
import numpy as np
import pytest
import safetensors.numpy
import spectral_network
import tokenizers

import argand as ag
from examples import (
    hologram,
    ising_ground_state,
    language_model,
    mmse_receiver,
    neural_quantum_state,
    quickstart,
)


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


def random_llama(folder, tied):
    """A small published model. Its weights have few digits, so that each dtype holds them."""
    shapes = {"model.embed_tokens": (32, 16), "model.norm": (16,)}
    shapes |= {} if tied else {"lm_head": (32, 16)}
    block = {f"self_attn.{n}_proj": (16 if n in "qo" else 8, 16) for n in "qkvo"}
    block |= {"mlp.gate_proj": (24, 16), "mlp.up_proj": (24, 16), "mlp.down_proj": (16, 24)}
    block |= {"input_layernorm": (16,), "post_attention_layernorm": (16,)}
    shapes |= {f"model.layers.{i}.{name}": block[name] for i in range(2) for name in block}
    draw = np.random.default_rng(1).integers
    weights = {name: draw(-7, 8, shape).astype("f4") / 8 for name, shape in shapes.items()}
    state = {f"{name}.weight": value for name, value in weights.items()}
    safetensors.numpy.save_file(state, folder / "model.safetensors")
    config = {"model_type": "llama", "vocab_size": 32, "hidden_size": 16, "intermediate_size": 24}
    config |= {"num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 2}
    config |= {"rms_norm_eps": 1e-5, "rope_theta": 100, "tie_word_embeddings": tied}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(i): i for i in range(32)}))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    template = {"chat_template": "1 {{ messages[0].content }} 2"}
    (folder / "tokenizer_config.json").write_text(json.dumps(template))
    return {name.removeprefix("model."): value.astype(float) for name, value in weights.items()}


def next_token(weights, tokens):
    """In NumPy, with no cache, and with complex numbers for the rotation."""

    def normed(x, name):
        return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-5) * weights[name]

    x, count = weights["embed_tokens"][tokens], len(tokens)
    turns = np.exp(1j * np.arange(count)[:, None, None] * np.array([1, 0.1]))
    for layer in ("layers.0.", "layers.1."):
        own = {name.split(".")[-1]: w.T for name, w in weights.items() if name.startswith(layer)}
        y = normed(x, f"{layer}input_layernorm")
        q, k, v = ((y @ own[f"{n}_proj"]).reshape(count, -1, 4) for n in "qkv")
        q, k = ((z[..., :2] + 1j * z[..., 2:]) * turns for z in (q, k))
        shares = np.tril(np.exp(np.einsum("ihd,jhd->hij", q, k.repeat(2, 1).conj()).real / 2))
        mixed = np.einsum("hij,jhd->ihd", shares / shares.sum(-1, keepdims=True), v.repeat(2, 1))
        x = x + mixed.reshape(count, 16) @ own["o_proj"]
        y = normed(x, f"{layer}post_attention_layernorm")
        gate = y @ own["gate_proj"]
        x = x + (gate / (1 + np.exp(-gate)) * (y @ own["up_proj"])) @ own["down_proj"]
    return int(np.argmax(weights.get("lm_head", weights["embed_tokens"]) @ normed(x[-1], "norm")))


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("dtype", language_model.DTYPES)
def test_the_language_model_decodes_greedily(tmp_path, capsys, dtype, tied):
    weights, tokens = random_llama(tmp_path, tied), [1, 7, 30, 2]
    for _ in range(10):
        tokens.append(next_token(weights, tokens))
    options = ["--prompt", "7 30", "--tokens", "10", "--dtype", dtype]
    language_model.main(["--model", str(tmp_path), *options])
    text, speed = capsys.readouterr().out.splitlines()
    assert text.split() == [str(token) for token in tokens[4:]] and len(set(tokens[4:])) > 3
    assert speed.endswith("tokens a second")
