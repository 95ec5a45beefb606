"""Generates text with a published language model of Llama's kind, from the hub or a folder."""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tqdm import tqdm

import argand as ag
from argand import Tensor, nn
from argand.nn import functional

Config = dict[str, Any]
# The matrices have this dtype, and are read as they are. All that is computed stays float32.
DTYPES = ("float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2")
# The loaded values replace these.
UNSET = nn.initializer.Constant()


def linear(inputs: int, outputs: int, dtype: str) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, UNSET, False, dtype=dtype)
    if dtype != "float32":
        # Threads read a narrow matrix faster if each output's weights lie together in memory.
        layer.weight = ag.empty([outputs, inputs], dtype=dtype).T
    return layer


class Attention(nn.Layer):
    def __init__(self, config: Config, dtype: str) -> None:
        width, heads = config["hidden_size"], config["num_attention_heads"]
        self.size = config.get("head_dim") or width // heads
        self.q_proj = linear(width, heads * self.size, dtype)
        self.k_proj = linear(width, config["num_key_value_heads"] * self.size, dtype)
        self.v_proj = linear(width, config["num_key_value_heads"] * self.size, dtype)
        self.o_proj = linear(heads * self.size, width, dtype)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, keys: Tensor, values: Tensor) -> Any:
        """x holds the whole prompt or one new token, whose places end the caches."""
        count = x.shape[1]
        q, k, v = (
            project(x).reshape(1, count, -1, self.size)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        # Elements i and i + size / 2 of a head turn together, by an angle that tells the place.
        q, k = (part * cos + ag.roll(part, self.size // 2, axis=-1) * sin for part in (q, k))
        keys[:, -count:], values[:, -count:] = k, v
        mixed = functional.scaled_dot_product_attention(q, keys, values, is_causal=count > 1)
        return self.o_proj(mixed.flatten(2))


class FeedForward(nn.Layer):
    def __init__(self, width: int, inner: int, dtype: str) -> None:
        self.gate_proj, self.up_proj = linear(width, inner, dtype), linear(width, inner, dtype)
        self.down_proj = linear(inner, width, dtype)

    def forward(self, x: Tensor) -> Any:
        return self.down_proj(functional.silu(self.gate_proj(x)) * self.up_proj(x))


class Block(nn.Layer):
    def __init__(self, config: Config, dtype: str) -> None:
        width, epsilon = config["hidden_size"], config["rms_norm_eps"]
        self.input_layernorm = nn.RMSNorm(width, epsilon)
        self.self_attn = Attention(config, dtype)
        self.post_attention_layernorm = nn.RMSNorm(width, epsilon)
        self.mlp = FeedForward(width, config["intermediate_size"], dtype)

    def forward(self, x: Tensor, *context: Tensor) -> Any:
        x = x + self.self_attn(self.input_layernorm(x), *context)
        return x + self.mlp(self.post_attention_layernorm(x))


class Llama(nn.Layer):
    """Its layers have the names that the published checkpoints use."""

    def __init__(self, config: Config, dtype: str) -> None:
        width, words, self.config = config["hidden_size"], config["vocab_size"], config
        self.embed_tokens = nn.Embedding(words, width, weight_attr=UNSET, dtype=dtype)
        self.layers = nn.LayerList(Block(config, dtype) for _ in range(config["num_hidden_layers"]))
        self.norm = nn.RMSNorm(width, config["rms_norm_eps"])
        self.lm_head = linear(width, words, dtype)
        if config.get("tie_word_embeddings"):
            nn.utils.tie_weights(self.lm_head, self.embed_tokens)

    def generate(self, prompt: list[int], most: int) -> Iterator[int]:
        """The likeliest next token, `most` times."""
        config, size, length = self.config, self.layers[0].self_attn.size, len(prompt) + most
        rates = 1 / config["rope_theta"] ** (ag.arange(0, size, 2, dtype=ag.float32) / size)
        angles = ag.arange(length, dtype=ag.float32)[:, None, None] * rates
        cos, sin = ag.tile(angles.cos(), [2]), ag.concat([-angles.sin(), angles.sin()], axis=-1)
        caches = ag.empty([len(self.layers), 2, 1, length, config["num_key_value_heads"], size])
        new = prompt
        for end in range(len(prompt), length):
            with ag.no_grad():
                x = self.embed_tokens(ag.asarray([new])).astype(ag.float32)
                turns = cos[end - len(new) : end], sin[end - len(new) : end]
                for i, block in enumerate(self.layers):
                    x = block(x, *turns, caches[i, 0, :, :end], caches[i, 1, :, :end])
                new = [int(self.lm_head(self.norm(x[0, -1])).argmax())]
            yield new[0]


def load_model(folder: Path, dtype: str) -> Llama:
    config = json.loads((folder / "config.json").read_bytes())
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    kind = config.get("model_type"), rope.get("rope_type", rope.get("type", "default"))
    if kind != ("llama", "default") or config.get("hidden_act", "silu") != "silu":
        raise SystemExit(f"{folder} is {kind}; this runs Llama with SiLU and unscaled rotations")
    defaults = {"rope_theta": 10000, "num_key_value_heads": config["num_attention_heads"]}
    model = Llama(defaults | config | rope, dtype)
    index = folder / "model.safetensors.index.json"
    state = ag.load(index if index.exists() else folder / "model.safetensors")
    model.set_torch_state_dict({name.removeprefix("model."): state[name] for name in state})
    return model


def load_tokenizer(folder: Path) -> Any:
    tokenizer: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # Version 1 of tokenizers has this step. Beside transformers, pip installs an older one.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def encode(folder: Path, tokenizer: Any, text: str) -> list[int]:
    """The text as a user's turn if the model has a chat template, and otherwise as it is."""
    own, settings = folder / "chat_template.jinja", folder / "tokenizer_config.json"
    config = json.loads(settings.read_bytes()) if settings.exists() else {}
    if template := own.read_text("utf-8") if own.exists() else config.get("chat_template"):
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        turn = {"messages": [{"role": "user", "content": text}], "add_generation_prompt": True}
        text = environment.from_string(template).render(config | turn)
    return list(tokenizer.encode(text, add_special_tokens=not template).ids)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt", default="Why is the sky blue?")
    parser.add_argument("--dtype", choices=DTYPES, default="bfloat16", help="of the weights")
    parser.add_argument("--tokens", type=int, default=128, help="the most to generate")
    options = parser.parse_args(arguments)
    folder = Path(options.model)
    if not folder.is_dir():
        files = ["*.json", "*.jinja", "model*.safetensors"]
        folder = Path(snapshot_download(options.model, allow_patterns=files))
    tokenizer = load_tokenizer(folder)
    if not (prompt := encode(folder, tokenizer, options.prompt)) or options.tokens < 1:
        parser.error("it needs a prompt, and at least one token to generate")
    model = load_model(folder, options.dtype)
    ends = model.config.get("eos_token_id")
    tokens, times = [], []
    for token in tqdm(model.generate(prompt, options.tokens), total=options.tokens, unit="token"):
        tokens.append(token)
        times.append(time.perf_counter())
        if token in (ends if isinstance(ends, list) else [ends]):
            break
    print(tokenizer.decode(tokens))
    # The first token's time is that of the whole prompt, so it is left out.
    if len(tokens) > 1:
        rate = (len(tokens) - 1) / (times[-1] - times[0])
        print(f"{len(tokens)} tokens in {options.dtype}, {rate:.1f} tokens a second")


if __name__ == "__main__":
    main()
