"""`python -m argand.paddle script.py` runs a Paddle program on Argand."""

import runpy
import sys
from pathlib import Path

from .. import _core
from . import _mirror, _op_test

_USAGE = "usage: python -m argand.paddle (script.py | -m module) [arguments]"


def _main(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[1:] if is_module else arguments
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit(_USAGE)
    if not is_module and not Path(sys.argv[0]).exists():
        sys.exit(f"argand.paddle: there is no file named {sys.argv[0]}")
    _mirror.answer_to_paddle()
    _core.give_only_paddle_tensors()
    sys.modules["op_test"] = _op_test
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        return
    # As `python script.py` does, look beside the script and not in the working directory.
    if not sys.flags.safe_path:
        sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _main(sys.argv[1:])
