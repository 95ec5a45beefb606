"""Machine code for the fused passes that a program spends its time in."""

from .. import _core


def compile_loops(when: str) -> str:
    """Chooses which fused passes are compiled: "hot", "always" or "never". Gives the choice before.

    By default a pass is compiled, in the background, once it has run for some 50 ms in all.
    """
    if not isinstance(when, str):
        raise TypeError(f"compile_loops: when is 'hot', 'always' or 'never', not {when!r}")
    return _core.compile_loops(when)


def wait_for_loops() -> None:
    """Returns once every pass that has run for a millisecond is compiled, or cannot be."""
    _core.wait_for_loops()
