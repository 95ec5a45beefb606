"""Where time and memory go, by operator. docs/profiling.md has an example."""

import json
import os
from typing import Any, NamedTuple, Self

from . import _core
from ._checks import one_of
from ._core import DType

__all__ = ["Event", "Profiler", "Row"]

Shapes = tuple[tuple[int, ...], ...]


class Event(NamedTuple):
    """One call. Its times are in nanoseconds, and `start` counts from the start of the profile.

    `own_duration` and `allocated` leave out the events inside it.
    """

    name: str
    # "forward", "backward", or "compiled" for a fused region or a kernel of `to_static` or `scan`.
    phase: str
    shapes: Shapes
    dtypes: tuple[DType, ...]
    thread: int
    start: int
    duration: int
    own_duration: int
    # The bytes of CPU memory that it asked for.
    allocated: int


class Row(NamedTuple):
    """The sums over the events of one operator, phase, shapes and dtypes."""

    name: str
    phase: str
    shapes: Shapes
    dtypes: tuple[DType, ...]
    calls: int
    seconds: float
    allocated: int


def _shapes_text(shapes: Shapes) -> str:
    return " ".join(str(list(shape)) for shape in shapes[:4]) + " ..." * (len(shapes) > 4)


def _dtypes_text(dtypes: tuple[DType, ...]) -> str:
    return " ".join(dict.fromkeys(dtype.name for dtype in dtypes))


class Profiler:
    """In a `with` block, it times the operators of every thread. One can run at a time."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        # The most CPU memory that was in use at once, beyond what was in use at the start.
        self.peak_bytes = 0
        self._held: int | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __str__(self) -> str:
        return self.table()

    def start(self) -> None:
        """Begins a new profile."""
        _core.start_profiling()
        self._held = _core.memory_use()[0]

    def stop(self) -> None:
        """Ends it, and fills in `events` and `peak_bytes`."""
        if self._held is None:
            raise RuntimeError("Profiler: it is not running")
        self.peak_bytes, self._held = _core.memory_use()[1] - self._held, None
        self.events = sorted(map(Event._make, _core.stop_profiling()), key=lambda e: e.start)

    def _finished_events(self) -> list[Event]:
        if self._held is not None:
            raise RuntimeError("Profiler: its results come after the with block, or after stop()")
        return self.events

    def rows(self, *, by_shape: bool = True, sort_by: str = "seconds") -> list[Row]:
        """The sums, from the largest "seconds", "calls" or "allocated" down."""
        one_of(self, "sort_by", sort_by, ("seconds", "calls", "allocated"))
        groups: dict[tuple[str, str, Shapes, tuple[DType, ...]], list[Event]] = {}
        for event in self._finished_events():
            operands = (event.shapes, event.dtypes) if by_shape else ((), ())
            groups.setdefault((event.name, event.phase, *operands), []).append(event)
        rows = [
            Row(
                *key,
                calls=len(events),
                seconds=sum(event.own_duration for event in events) / 1e9,
                allocated=sum(event.allocated for event in events),
            )
            for key, events in groups.items()
        ]
        return sorted(rows, key=lambda row: getattr(row, sort_by), reverse=True)

    def table(
        self, limit: int | None = 30, *, by_shape: bool = True, sort_by: str = "seconds"
    ) -> str:
        """The first `limit` rows as text, and the totals of all."""
        rows = self.rows(by_shape=by_shape, sort_by=sort_by)
        total = sum(row.seconds for row in rows)
        cells = [("operator", "phase", "shapes", "dtypes", "calls", "ms", "%", "us a call", "MB")]
        cells += [
            (
                row.name if len(row.name) <= 48 else f"{row.name[:44]}...)",
                row.phase,
                _shapes_text(row.shapes),
                _dtypes_text(row.dtypes),
                str(row.calls),
                f"{row.seconds * 1e3:.3f}",
                f"{100 * row.seconds / (total or 1):.1f}",
                f"{row.seconds * 1e6 / row.calls:.1f}",
                f"{row.allocated / 1e6:.2f}",
            )
            for row in rows[:limit]
        ]
        columns = [
            [(str.ljust if i < 4 else str.rjust)(cell, max(map(len, column))) for cell in column]
            for i, column in enumerate(zip(*cells, strict=True))
            if by_shape or column[0] not in ("shapes", "dtypes")
        ]
        totals = (
            f"{len(cells) - 1} of {len(rows)} rows; {total * 1e3:.3f} ms in {len(self.events)} "
            f"calls; peak {self.peak_bytes / 1e6:.2f} MB"
        )
        return "\n".join([*map("  ".join, zip(*columns, strict=True)), totals])

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes the events in Chrome's trace format, which Perfetto opens."""
        process = os.getpid()
        events: list[dict[str, Any]] = [
            {
                "name": event.name,
                "cat": event.phase,
                "ph": "X",
                "pid": process,
                "tid": event.thread + 1,
                "ts": event.start / 1e3,
                "dur": event.duration / 1e3,
                "args": {
                    "shapes": _shapes_text(event.shapes),
                    "dtypes": _dtypes_text(event.dtypes),
                    "allocated": event.allocated,
                },
            }
            for event in self._finished_events()
        ]
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": events}, file)
