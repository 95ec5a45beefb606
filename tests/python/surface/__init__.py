"""The public surface as lines of text, and whether one surface keeps another's promises.

A line is `head`, or `head(parameters) tail`. The snapshot is in the .txt files here.
"""

import itertools
import re
from pathlib import Path

from . import cpp, python, rest

FOLDER = Path(__file__).parent
PARTS = {"python": python.lines, "cpp": cpp.lines, "graph": rest.stored, "build": rest.building}


def snapshot(part):
    return (FOLDER / f"{part}.txt").read_text(encoding="utf-8").splitlines()


def take_apart(line):
    """The head, the positional parameters, the keyword-only ones, and the tail."""
    head, bracket, text = line.partition("(")
    parameters, depth = [""], 0
    for place, letter in enumerate(text):
        depth += (letter in "([{<") - (letter in ")]}>")
        if depth < 0:
            text = text[place:]
            break
        if letter == "," and depth == 0:
            parameters.append("")
        else:
            parameters[-1] += letter
    parameters = [parameter.strip() for parameter in parameters if parameter]
    positional = list(itertools.takewhile(lambda text: not text.startswith("*"), parameters))
    named = {re.split("=", text)[0]: text for text in parameters[len(positional) :] if text != "*"}
    return head + bracket, positional, named, text


def keeps(new, old):
    """Whether `new` differs from `old` only by optional parameters, or by new defaults."""
    (head, positional, named, tail), was = take_apart(new), take_apart(old)
    kept = [
        *itertools.zip_longest(positional[: len(was[1])], was[1], fillvalue=""),
        *((named.get(name, ""), text) for name, text in was[2].items()),
    ]
    added = [*positional[len(was[1]) :], *(named[name] for name in named.keys() - was[2].keys())]
    # After *args, a new positional parameter would take one of them.
    shifts = len(positional) > len(was[1]) and any(name[:2].count("*") == 1 for name in was[2])
    return (
        (head, tail) == (was[0], was[3])
        and all(now == then or now.partition("=")[0].strip() == then for now, then in kept)
        and all("=" in text or text.startswith("*") for text in added)
        and not shifts
    )


def broken(old, new):
    """The lines of `old` that nothing in `new` keeps."""
    changed = set(old) - set(new)
    fresh = set(new) - set(old)
    return sorted(line for line in changed if not any(keeps(other, line) for other in fresh))
