"""Nothing public is removed or changed. `python -m surface`, run here, records additions."""

import inspect

import pytest
import surface

pytestmark = pytest.mark.host


@pytest.mark.parametrize("part", surface.PARTS)
def test_the_snapshot_is_kept(part):
    promised = surface.snapshot(part)
    assert len(promised) > 30
    assert surface.broken(promised, list(surface.PARTS[part]())) == []


def test_a_module_shows_nothing_that_it_does_not_export():
    for module in surface.python.public_modules():
        for name, value in vars(module).items():
            defined_here = getattr(value, "__module__", None) == module.__name__
            if not name.startswith("_") and defined_here and not inspect.ismodule(value):
                assert name in surface.python.public_names(module), f"{module.__name__}.{name}"


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("f(x, /, axes=(0, 1), *, keep) -> T", True),
        ("f(x, /, axes=(0, 1), more=2, *, also=3, keep=None) -> T", True),
        ("g(x, /, axes=(0, 1), *, keep) -> T", False),
        ("f(x, /, axis=(0, 1), *, keep) -> T", False),
        ("f(x, /, axes=(0, 2), *, keep) -> T", False),
        ("f(x, /, axes, *, keep) -> T", False),
        ("f(x, /, more=2, axes=(0, 1), *, keep) -> T", False),
        ("f(x, /, *, axes=(0, 1), keep) -> T", False),
        ("f(x, /, axes=(0, 1)) -> T", False),
        ("f(x, /, axes=(0, 1), *, keep, more) -> T", False),
        ("f(x, /, axes=(0, 1), *, keep) -> U", False),
        ("f", False),
    ],
)
def test_only_additions_keep_a_promise(new, kept):
    old = "f(x, /, axes=(0, 1), *, keep) -> T"
    assert surface.broken([old], [new, "h()"]) == ([] if kept else [old])


def test_a_changed_header_is_noticed():
    old = """namespace argand {
class ARGAND_API Box {
 public:
  int size(int axis = 0) const;

  // For Argand's own use.
  int own();
};
namespace detail { void hidden(); }
}"""
    promised = surface.cpp.declarations(old)
    assert promised == ["argand::Box", "argand::Box::size(int=0) const -> int"]
    for change, count in [(("0)", "0, bool b = true)"), 0), ((" const", ""), 1), (("Box", "B"), 2)]:
        assert (
            len(surface.broken(promised, surface.cpp.declarations(old.replace(*change)))) == count
        )
