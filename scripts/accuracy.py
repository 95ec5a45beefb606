"""Measures the worst error of every pointwise operator in every dtype, with PyTorch's beside it.

python scripts/accuracy.py                   # everything, into docs/accuracy.md
python scripts/accuracy.py exp lgamma        # some operators, to the terminal

The references are the operator table's, in tests/python. A broken bound fails the command.
"""

import argparse
import functools
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "accuracy.md"
# The page's own text ends at this heading.
HEADING = "## Measured errors"

sys.path.insert(0, str(ROOT / "tests" / "python"))
measuring = importlib.import_module("support.measuring")
DTYPES = measuring.INEXACT


@dataclass(frozen=True)
class Cell:
    """The worst errors in ULPs. `peer` is None where PyTorch lacks the operator or the dtype."""

    error: float
    peer: float | None
    failure: str | None


def torch_result(row: Any, dtype: Any, inputs: Sequence[Any]) -> Any:
    if not importlib.util.find_spec("torch"):
        return None
    import torch

    torch.set_num_threads(1)
    spaces = [torch, torch.special, torch.nn.functional]
    function = next((getattr(space, row.op) for space in spaces if hasattr(space, row.op)), None)
    if function is None:
        return None
    options = dict(row.kwargs)
    if options.pop("approximate", False):
        options["approximate"] = "tanh"
    leading = [options.pop("n")] if "n" in options else []
    try:
        with warnings.catch_warnings(action="ignore"):
            tensors = [torch.from_numpy(x).to(getattr(torch, dtype.name)) for x in inputs]
            result = function(*leading, *tensors, **options)
    except (RuntimeError, TypeError):
        return None
    return result.to(torch.complex128 if result.is_complex() else torch.float64).numpy()


def measure(count: int, place: tuple[int, int]) -> Cell:
    row, dtype = measuring.measured_rows()[place[0]], DTYPES[place[1]]
    if measuring.is_exhaustive(row, dtype):
        found = measuring.EveryValue(row, dtype, count)
    else:
        found = measuring.Measurement(row, dtype, measuring.sample(row, dtype, count))
    error = float(found.errors().max())
    failure = found.worst_case() if error > measuring.allowed_error(row, dtype) else None
    # PyTorch's polygamma takes |x| steps left of zero, so it is spared the far inputs.
    spared = (found.inputs[0].real < -1e4) & (row.op == "polygamma")
    peer = torch_result(row, dtype, [np.where(spared, 1, x) for x in found.inputs])
    return Cell(error, None if peer is None else float(found.errors(peer)[~spared].max()), failure)


def figure(ulps: float | None) -> str:
    if ulps is None:
        return "–"
    if ulps > 1e6:
        return "✗"
    return f"{ulps:.2f}" if ulps < 10 else f"{ulps:.0f}"


def table_line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def report(rows: Sequence[Any], cells: dict[tuple[int, int], Cell], count: int) -> str:
    with_peer = any(cell.peer is not None for cell in cells.values())
    text = f"The worst error in ULPs, over about {count:,} inputs a cell."
    if with_peer:
        version = importlib.import_module("torch").__version__
        text += (
            f" In brackets is PyTorch {version} on the\nCPU, on the same inputs: – where it lacks"
            " the operator or the dtype, and ✗ for over a million ULPs\nor a wrong infinity or NaN."
        )
    lines = [text, "", table_line(["operator", *(dtype.name for dtype in DTYPES)])]
    lines.append(table_line(["---"] * (len(DTYPES) + 1)))
    for number in sorted({number for number, _ in cells}):
        texts = [f"`{measuring.label(rows[number])}`"]
        for column in range(len(DTYPES)):
            cell = cells.get((number, column))
            peer = f" ({figure(cell.peer)})" if cell and with_peer else ""
            texts.append(figure(cell.error) + peer if cell else "")
        lines.append(table_line(texts))
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("operators", nargs="*", help="all of them by default")
    parser.add_argument("--count", type=int, default=2000, help="inputs for each dtype")
    parser.add_argument("--jobs", type=int, help="processes; one for each CPU by default")
    arguments = parser.parse_args()
    rows = measuring.measured_rows()
    if unknown := set(arguments.operators) - {row.op for row in rows}:
        parser.error(f"no pointwise operator that rounds is named {', '.join(sorted(unknown))}")
    if arguments.count < 100:
        parser.error("--count must be at least 100")
    places = [
        (number, DTYPES.index(dtype))
        for number, row in enumerate(rows)
        if row.op in arguments.operators or not arguments.operators
        for dtype in measuring.inexact_dtypes(row)
    ]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = pool.map(functools.partial(measure, arguments.count), places)
        cells = dict(zip(places, tqdm(results, total=len(places)), strict=True))

    text = report(rows, cells, arguments.count)
    if arguments.operators:
        print(text)
    else:
        introduction = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
        PAGE.write_text(f"{introduction}{HEADING}\n\n{text}", encoding="utf-8")
        print(f"Wrote {PAGE}")
    failures = [cell.failure for cell in cells.values() if cell.failure]
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
