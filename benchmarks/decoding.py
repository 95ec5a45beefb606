"""Greedy decoding by examples/language_model.py, beside the transformers library on PyTorch.

It prints the tokens a second of each, and how long each agrees with transformers in float32.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

import argand as ag

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
example = import_module("language_model")


def with_transformers(model: Any, prompt: list[int], most: int) -> Iterator[int]:
    """A bare loop, which spares PyTorch the other work of `generate`."""
    new, cache = torch.tensor([prompt]), None
    for _ in range(most):
        with torch.inference_mode():
            output = model(new, past_key_values=cache, use_cache=True, logits_to_keep=1)
        new, cache = output.logits.argmax(-1), output.past_key_values
        yield int(new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt", default="Why is the sky blue?")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    folder = Path(snapshot_download(options.model, allow_patterns=["*.json", "*.safetensors"]))
    prompt = example.encode(folder, example.load_tokenizer(folder), options.prompt)
    runners: dict[str, Callable[[list[int], int], Iterator[int]]] = {}
    for dtype in ("float32", "bfloat16", "float16"):
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        runners[f"transformers {dtype}"] = partial(with_transformers, model)
    for dtype in example.DTYPES:
        runners[f"argand {dtype}"] = example.load_model(folder, dtype).generate
    for threads in options.threads:
        ag.set_num_threads(threads)
        torch.set_num_threads(threads)
        rates, texts = dict.fromkeys(runners, 0.0), {}
        for _, name in itertools.product(range(options.rounds), runners):
            steps = [(x, time.perf_counter()) for x in runners[name](prompt, options.tokens)]
            texts[name] = [token for token, _ in steps]
            rates[name] = max(rates[name], (len(steps) - 1) / (steps[-1][1] - steps[0][1]))
        for name, rate in rates.items():
            pairs = zip(texts[name], texts["transformers float32"], strict=True)
            same = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
            print(f"{threads} threads  {name:22} {rate:6.1f} tokens a second  {same} tokens agree")


if __name__ == "__main__":
    main()
