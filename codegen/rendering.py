"""The templates' environment, and writing what they give."""

import json
import textwrap
from collections.abc import Iterable
from pathlib import Path

import jinja2

from .domains import DOMAINS
from .parameters import Parameter


def declarations(parameters: list[Parameter], *, promoted: bool = True) -> list[str]:
    return [parameter.declaration(promoted=promoted) for parameter in parameters]


def unboxed(parameters: list[Parameter], *, promoted: bool = True) -> list[str]:
    return [
        f"unbox<{p.promoted_type if promoted else p.cpp_type}>(arguments[{p.index}])"
        for p in parameters
    ]


def templates(**names: object) -> jinja2.Environment:
    """The templates, each of which sees these names."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        # A JSON string is a C++ and a Python one too, so the schema's text stays text.
        quoted=lambda text: json.dumps(text, ensure_ascii=False),
        comment=lambda text: textwrap.fill(
            text.replace("\\", "/"), 100, initial_indent="// ", subsequent_indent="// "
        ),
        declarations=declarations,
        unboxed=unboxed,
    )
    environment.globals.update(domains=DOMAINS.values(), **names)
    return environment


def write_files(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    """An unchanged file keeps its time, so nothing that includes it is rebuilt."""
    for name, text in files:
        path = folder / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
