"""The schema's checks, the layers, and the generated pages."""

import re
from pathlib import Path

import pytest

from codegen.__main__ import render
from codegen.schema import SchemaError, load_schema

ROOT = Path(__file__).parents[3]
# Each folder includes only itself and those before it.
LAYERS = [
    "argand",
    "math",
    "core",
    "meta",
    "plan",
    "cpu",
    "gpu",
    "executor",
    "ops",
    "amp",
    "autograd",
    "graph",
    "extension",
]
GENERATED = {
    "identity.h": "extension",
    "isa_list.h": "cpu",
    "isa_flags.h": "cpu",
    "meta.h": "meta",
    "cpu.h": "cpu",
    "gpu.h": "gpu",
    "operators.h": "plan",
    "terms.h": "plan",
    "composites.h": "ops",
    "batch_rules.h": "autograd",
}


def includes(path):
    return re.findall(r'^#include ([<"])(.+)[>"]', path.read_text(), re.MULTILINE)


def test_includes_follow_the_layers():
    files = [*ROOT.glob("src/*/**/*.*"), *ROOT.glob("include/argand/*.h")]
    assert len(files) > 50
    for path in files:
        layer = path.relative_to(ROOT).parts[1]
        for bracket, name in includes(path):
            folder, _, rest = name.partition("/")
            if layer == "math" or path == ROOT / "include/argand/pointwise.h":
                assert (bracket, folder) == ('"', "math"), f"{path} includes {name}"
            elif path.parent.name == "kernels":
                assert bracket == '"', f"{path} includes {name}"
                assert name.startswith(("math/", "gpu/kernels/")), f"{path} includes {name}"
            elif bracket == '"':
                target = GENERATED[rest] if folder == "generated" else folder
                assert LAYERS.index(target) <= LAYERS.index(layer), f"{path} includes {name}"


def test_only_the_simd_layer_knows_an_instruction_set():
    for path in ROOT.glob("src/**/*.*"):
        if path.parent.name != "simd":
            assert not re.search(r"\b_mm\d*_|arm_neon|immintrin", path.read_text()), path


def test_no_composite_asks_which_backend_it_runs_on():
    for path in ROOT.glob("src/ops/**/*.*"):
        assert not re.search(r"[=!]= Device\(\)|Backend::", path.read_text()), path


def test_only_the_vendors_folder_calls_cuda():
    for path in ROOT.glob("src/**/*.*"):
        if path.parent.name != "cuda":
            calls = (
                r"\b(cu|nvrtc|cublas|cufft)[A-Z]\w+|gpu/cuda/|warpSize|__shfl|__ballot|__syncwarp"
            )
            assert not re.search(calls, path.read_text()), path


@pytest.mark.parametrize("page", ["reference.md", "dtypes.md"])
def test_the_generated_pages_are_current(page):
    pages = dict(render(load_schema(ROOT / "ops"), []))
    assert (ROOT / "docs" / page).read_text(encoding="utf-8") == pages[page]


def entry(**changes):
    keys = {"op": "mine", "args": "(Tensor x)", "doc": "Text.", "pointwise": "math::mine"} | changes
    return (
        "- "
        + "\n  ".join(f"{key}: {value}" for key, value in keys.items() if value is not None)
        + "\n"
    )


def kernel(**changes):
    return entry(pointwise=None, infer_meta="true", **{"batch": "leading"} | changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (entry(domian="all"), "unknown key 'domian'"),
        (entry(doc=None), "'doc' is missing"),
        (entry(domain="float32"), "domain is 'float32'"),
        (entry(args="(Tenser x)"), "unknown type 'Tenser'"),
        (entry(args="(int n, Tensor x)"), "tensors come first"),
        (entry(args="(Tensor x, Tensor t)"), "cannot be 't'"),
        (entry(args="(Tensor x, float lambda)"), "no parameter named 'lambda'"),
        (entry(view="true"), "exactly one of"),
        (entry(derivative="{y: t}"), "'y' has a formula"),
        (entry(derivative="{x: cube(t)}"), "'cube' is not a pointwise operator"),
        (entry(derivative="{x: mine(x)}"), "does not use 't'"),
        (entry(pointwise=None, infer_meta="rule(y)"), "'y', which is not a parameter"),
        (entry(pointwise=None, composite="true", backward="{x: grad}"), "a rule for vmap"),
        (kernel(batch=None), "a rule for vmap"),
        (kernel(batch="parts"), "only a composite"),
        (kernel(linear="each"), "'linear' is for"),
        (kernel(backward="{x: mine(z)}"), "unknown name 'z'"),
        (entry() + entry(), "the name is taken"),
        (entry(accepts="{cpu: true}"), "'accepts' is for a composite with a kernel"),
        (kernel(composite="true"), "exactly one of"),
        (kernel(composite="true", accepts="{tpu: true}"), "'accepts' maps some of cpu, cuda"),
        (entry(results="[a, b]"), "'results' names up to 4 of a kernel or a composite"),
        (kernel(results="[x, b]"), "the result 'x' or its gradient has a parameter's name"),
        (kernel(results="[a, b]", backward="{x: grad}"), "unknown name 'grad'"),
        (kernel(returns="Tensor[]", backward="{x: grad}"), "need their names in 'results'"),
        (kernel(writes="[y]", promotion="each"), "'writes' lists up to 4 tensors"),
        (kernel(writes="[x]"), "needs 'promotion: each'"),
    ],
)
def test_a_mistake_names_the_file_the_entry_and_the_cause(tmp_path, text, cause):
    (tmp_path / "family.yaml").write_text(text)
    with pytest.raises(SchemaError, match=rf"^family\.yaml: mine: .*{re.escape(cause)}"):
        load_schema(tmp_path)


def test_a_doc_stays_text(tmp_path):
    (tmp_path / "family.yaml").write_text(entry(doc="'Say \"hi\" */ \\'"))
    files = dict(render(load_schema(tmp_path), []))
    compile(files["stubs/_core/ops.pyi"], "ops.pyi", "exec")
    assert r'"Say \"hi\" */ \\\n' in files["generated/bindings.cpp"]
    assert "\\\n" not in files["include/argand/ops.h"]
