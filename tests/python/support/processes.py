"""Running Python in a process of its own."""

import os
import subprocess
import sys

# Whether scripts/sanitized runs this. A call then takes a hundred times as long.
SANITIZED = "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ


def child_environment():
    """This process's, in which Python finds the same modules, the tests' own among them."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def run_python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        env=child_environment() | environment,
        capture_output=True,
        text=True,
        timeout=900,
    )


def run_program(code, *arguments, **environment):
    """Fails unless it ends well. Gives what it printed."""
    done = run_python("-c", code, *arguments, **environment)
    assert done.returncode == 0, f"{done.returncode}: {done.stdout[-300:]}\n{done.stderr[-5000:]}"
    return done.stdout
