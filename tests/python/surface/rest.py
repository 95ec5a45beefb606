"""What stored files name, and what builds and shells rely on."""

import re
import sys
import tomllib

from support.building import ROOT, run

import argand as ag
from codegen import extension
from codegen.domains import DOMAINS
from codegen.parameters import TYPES
from codegen.schema import CHOICES, load_schema

# For Argand's own tests and for memory checkers.
PRIVATE_VARIABLES = {"ARGAND_GPU_MEMORY_CACHE"}
TYPE_NAMES = {kind.tag: name for name, kind in TYPES.items()}


def documented_nodes():
    """The nodes of a graph file that are no operators."""
    page = (ROOT / "docs/graph-files.md").read_text(encoding="utf-8")
    table = page.partition("### Nodes")[2].partition("\n#")[0]
    return re.findall(r"^\| `(\w+\(.*?\))`", table, re.MULTILINE)


def stored():
    """Graph files name public operators and the documented nodes, and their arguments too."""
    yield from (f"node {line}" for line in documented_nodes())
    for op in load_schema(ROOT / "ops"):
        if op.full_name.startswith("_"):
            continue
        parameters = ", ".join(
            f"{TYPE_NAMES[p.type.tag]}{'?' * p.optional} {p.name}"
            + (f"={p.default}" if p.default else "")
            for p in op.parameters
        )
        fields = "".join(f" {name}" for name in op.entry.get("fields", []))
        yield f"{op.full_name}({parameters}) -> {op.choice('returns')}{fields}"
    rebuild = ag.zeros([]).__reduce__()[0]
    yield f"pickles call {rebuild.__module__}.{rebuild.__name__}"


def building():
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.cpp"))
    variables = set(re.findall(r'getenv\("(ARGAND_\w+)"\)', sources)) - PRIVATE_VARIABLES
    yield from (f"environment variable {name}" for name in variables)

    files = [ROOT / "CMakeLists.txt", *ROOT.glob("cmake/*")]
    cmake = "".join(path.read_text() for path in files)
    options = set(re.findall(r"(?:option\(|set\((?=.* CACHE ))(ARGAND_\w+)", cmake))
    options -= set(" ".join(re.findall(r"mark_as_advanced\((.*)\)", cmake)).split())
    yield from (f"cmake option {name}" for name in options)
    yield from (f"cmake target {name}" for name in re.findall(r"add_library\((\S+) ALIAS", cmake))
    for name in re.findall(r"set\(argand_(\w+)_FOUND TRUE", cmake):
        yield f"cmake component {name}"
    helper = (ROOT / "cmake/Extension.cmake").read_text()
    name, keywords = re.search(r'function\((\w+).*?given "" "(.*?)"', helper, re.DOTALL).groups()
    yield from (f"cmake function {name} {keyword}" for keyword in keywords.split(";"))

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"].keys() - {"benchmark"}
    yield from (f"pip extra {name}" for name in extras)
    usage = run(sys.executable, "-m", "argand", "--help")
    yield from (f"python -m argand {flag}" for flag in re.findall(r"--[\w-]+", usage))

    for key in extension.KEYS:
        yield f"extension key {key}"
        yield from (f"extension key {key}: {choice}" for choice in CHOICES.get(key, ()))
    for domain in DOMAINS.values():
        yield f"extension domain {domain.name} computes in the kinds {domain.computed:04b}"
