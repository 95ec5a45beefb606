"""`python -m fuzz TARGET CORPUS [libFuzzer's options]`, which scripts/fuzz runs."""

import importlib
import sys
from pathlib import Path

import atheris

name, corpus, *options = sys.argv[1:]
# The C++ has its own coverage.
with atheris.instrument_imports(include=["argand"]):
    importlib.import_module("argand._pickles")
target = importlib.import_module(f"fuzz.{name}")

Path(corpus).mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(target.seeds()):
    Path(corpus, f"seed{number}").write_bytes(seed)
atheris.Setup([name, corpus, *options], target.check)
atheris.Fuzz()
