"""Compares `argand.paddle` with the `paddlepaddle` package, on every name that it overrides.

The cases run once under each, in a process of their own. They must give the same structure,
shapes, dtypes and values, or both raise the same kind of error. An override without a case fails.
"""

import ast
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

CASES = Path(__file__).with_name("paddle_cases.txt")
ERRORS = (ValueError, IndexError, TypeError, RuntimeError, AssertionError)
RELATIVE_TOLERANCE = {"float64": 1e-12, "complex128": 1e-12, "float16": 2e-3}
DEFAULT_TOLERANCE = 1e-5


def read_cases() -> tuple[str, list[str]]:
    """The code that precedes every case, and the cases."""
    setup, _, cases = CASES.read_text(encoding="utf-8").partition("# Cases.\n")
    return setup, [line for line in cases.splitlines() if line and not line.startswith("#")]


def describe(value: Any, paddle: Any) -> Any:
    if isinstance(value, paddle.Tensor):
        dtype = str(value.dtype).rpartition(".")[2]
        return {"kind": f"tensor {dtype} {value.stop_gradient}", "values": value.numpy()}
    if isinstance(value, np.ndarray):
        return {"kind": "array", "values": value}
    if isinstance(value, list | tuple):
        items = [describe(item, paddle) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def record(path: str) -> None:
    """Runs the cases on whichever package answers to `paddle`."""
    import paddle

    setup, cases = read_cases()
    results = []
    for case in cases:
        scope = {"paddle": paddle, "np": np}
        exec(setup, scope)
        *statements, expression = case.split("; ")
        try:
            exec("\n".join(statements), scope)
            results.append(describe(eval(expression, scope), paddle))
        except Exception as error:
            kinds = {kind.__name__ for kind in ERRORS if isinstance(error, kind)}
            results.append({"errors": kinds, "message": str(error).strip()[:200]})
        paddle.disable_static()
    Path(path).write_bytes(pickle.dumps(results))


def agree(ours: Any, theirs: Any) -> bool:
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    if not isinstance(ours, dict):
        return bool(ours == theirs)
    if ours.keys() != theirs.keys():
        return False
    if "errors" in ours:
        return bool(theirs["errors"] and theirs["errors"] <= ours["errors"])
    a, b = ours["values"], theirs["values"]
    if (ours["kind"], a.shape, a.dtype) != (theirs["kind"], b.shape, b.dtype):
        return False
    if a.dtype.kind not in "fc":
        return np.array_equal(a, b)
    tolerance = RELATIVE_TOLERANCE.get(a.dtype.name, DEFAULT_TOLERANCE)
    return np.allclose(a, b, rtol=tolerance, atol=0, equal_nan=True)


def uncovered(cases: list[str]) -> tuple[list[str], int]:
    """The overridden functions and members that no case uses, and how many there are in all."""
    from argand.paddle._namespace import ALIASES, LINALG_OVERRIDES, OVERRIDES
    from argand.paddle._tensor import MEMBERS

    used = {
        ast.unparse(node)
        if ast.unparse(node.value) in ("paddle", "paddle.linalg")
        else f"Tensor.{node.attr}"
        for case in cases
        if not case.endswith("# raises")
        for node in ast.walk(ast.parse(case))
        if isinstance(node, ast.Attribute)
    }
    # Paddle has some of the in-place forms as methods alone, or under an alias alone.
    used |= {name.replace("Tensor.", "paddle.") for name in used if name.endswith("_")}
    used |= {f"paddle.{ALIASES[name]}_" for name in ALIASES if f"paddle.{name}_" in used}
    names = [f"paddle.{name}" for name in OVERRIDES]
    names += [f"paddle.linalg.{name}" for name in LINALG_OVERRIDES]
    # That one needs a GPU.
    names += [f"Tensor.{name}" for name in MEMBERS if name != "cuda"]
    return [name for name in names if name not in used], len(names)


def run_under(*runner: str) -> list[Any]:
    with tempfile.NamedTemporaryFile() as output:
        command = [sys.executable, *runner, __file__, output.name]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
        results: list[Any] = pickle.loads(Path(output.name).read_bytes())
    return results


def main() -> None:
    _, cases = read_cases()
    missing, name_count = uncovered(cases)
    failures = 0
    for case, ours, theirs in zip(
        cases, run_under("-m", "argand.paddle"), run_under(), strict=True
    ):
        # A case that raises by mistake would agree without comparing anything.
        raised = isinstance(theirs, dict) and "errors" in theirs
        if not agree(ours, theirs) or raised != case.endswith("# raises"):
            failures += 1
            print(f"{case}\n  Argand: {ours}\n  Paddle: {theirs}")
    for name in missing:
        print(f"{name} has no case")
    print(f"{len(cases) - failures} of {len(cases)} cases agree")
    print(f"{name_count - len(missing)} of {name_count} overridden names have a case")
    sys.exit(bool(failures or missing))


if __name__ == "__main__":
    record(sys.argv[1]) if len(sys.argv) > 1 else main()
