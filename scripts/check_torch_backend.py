"""Runs PyTorch's OpInfo samples through the backend, and compares them with eager PyTorch."""

import argparse
import re
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import torch

from argand.torch._aten import RULES

DTYPES = ["float32", "complex64", "float64", "complex128", "bfloat16", "float16", "int64", "bool"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a pattern for the operators' names")
    parser.add_argument("--dtypes", nargs="+", default=[*DTYPES, "errors"])
    parser.add_argument("--samples", type=int, help="at most so many for each operator and dtype")
    options = parser.parse_args()

    sys.path.insert(0, str(Path(__file__).parents[1] / "tests/python"))
    opinfo = import_module("support.opinfo")
    reached: set[str] = set()
    count = failures = 0
    untraceable: Counter[str] = Counter()
    for info in opinfo.OPERATORS:
        for name in options.dtypes if re.search(options.filter, info.full_name) else ():
            is_dtype = name != "errors"
            cases = (
                opinfo.cases(info, getattr(torch, name)) if is_dtype else opinfo.refused_cases(info)
            )
            for case in cases[: options.samples]:
                count += 1
                try:
                    names = case.check()
                    reached |= names or set()
                    untraceable[info.full_name] += names is None
                except AssertionError as error:
                    failures += 1
                    print(error, end="\n\n", flush=True)
    print(f"PyTorch's own tracing fails or differs on {untraceable.total()}:", *+untraceable)
    print(f"{failures} of {count} samples failed. They reached {len(reached)} operators, and not:")
    print(*sorted(RULES.keys() - reached))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
