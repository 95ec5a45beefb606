"""Adds what is new to the snapshot. It refuses if anything there has been removed or changed."""

import sys

from . import FOLDER, PARTS, broken, snapshot

found = {part: sorted(set(lines())) for part, lines in PARTS.items()}
if lost := [line for part in PARTS for line in broken(snapshot(part), found[part])]:
    sys.exit("\n".join(["These have been removed or changed:", *lost]))
for part, lines in found.items():
    (FOLDER / f"{part}.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
