"""The code blocks and links of the README and the docs. A block's first line says what it is:

python            It runs, after the page's earlier blocks.
LANGUAGE file=F   It is written to F, for a later block to build.
LANGUAGE from=F   It is quoted from F, which the build or the tests use.
sh prints=TEXT    It runs, and must print that.
sh                It installs, builds or measures for minutes, so only its syntax, paths and options
                  are checked here. scripts/test-install and ctest install as such blocks do.
text              It is output.
"""

import re
import sys

import pytest
from support.building import ROOT, install_library, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)(?: (\w+)=(\S+))?\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
REPOSITORY_PATH = r"(?<![\w./-])(?:benchmarks|codegen|examples|ops|scripts|src|tests|\.ci)/[\w./-]*"


def each_page(test):
    def marks(page):
        is_heavy = re.search(r"prints=|^import torch$", page.read_text(encoding="utf-8"), re.M)
        return [pytest.mark.host, pytest.mark.unsanitized] if is_heavy else []

    cases = [pytest.param(page, id=page.name, marks=marks(page)) for page in PAGES]
    return pytest.mark.parametrize("page", cases)(test)


def check_commands(text):
    run("bash", "-n", "-c", text)
    for line in text.splitlines():
        for path in re.findall(REPOSITORY_PATH, line):
            assert (ROOT / path).exists(), path
        if script := re.search(r"python (\S+\.py)([^#|&]*)", line):
            path = ROOT / script[1]
            for option in re.findall(r" (--[\w-]+)", script[2]) if path.exists() else ():
                assert f'"{option}"' in path.read_text(), f"{path} has no option {option}"


@each_page
def test_every_code_block(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    blocks = FENCE.findall(text)
    assert 2 * len(blocks) == len(re.findall(r"^ *```", text, re.MULTILINE))
    if re.search(r"^import torch$", text, re.MULTILINE):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    names = {"__name__": "docs"}
    for language, key, value, code in blocks:
        if key == "from":
            assert code.strip() in (ROOT / value).read_text(encoding="utf-8"), value
        elif key == "file":
            (tmp_path / value).write_text(code)
        elif (language, key) == ("sh", "prints"):
            if "~/.local" in code:
                install_library(tmp_path / ".local")
            assert value in run("bash", "-ec", f"exec 2>&1\n{code}", HOME=tmp_path).split()
        elif (language, key) == ("sh", ""):
            check_commands(code)
        elif (language, key) == ("python", "") and re.search(r"^import paddle$", code, re.M):
            (tmp_path / "block.py").write_text(code)
            run(sys.executable, "-m", "argand.paddle", "block.py")
        elif (language, key) == ("python", ""):
            exec(compile(code, page.name, "exec"), names)
        else:
            assert language == "text", f"nothing checks this block:\n{code}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_and_paths_lead_somewhere(page):
    text = FENCE.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
    for path, test in re.findall(rf"`({REPOSITORY_PATH})(?:::(\w+))?`", text):
        assert (ROOT / path).exists(), path
        assert not test or f"def {test}(" in (ROOT / path).read_text(), test


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8")))
    assert linked == {page.name for page in PAGES[1:]}


@pytest.mark.host
def test_the_table_for_pytorch_users():
    import argand as ag

    text = (ROOT / "docs/migrating.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| `.*\| (`.*`) \|$", text, re.MULTILINE)
    assert len(cells) > 10
    for code in re.findall(r"`(.*?)`", " ".join(cells)):
        if "cuda" not in code:
            exec(code, {"ag": ag, "x": ag.ones([2, 3]), "data": [1], "a": ag.ones([2]).numpy()})
