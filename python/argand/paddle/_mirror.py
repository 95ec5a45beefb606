"""Makes each module and name of `argand` appear under `argand.paddle`, when it is asked for."""

import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ._adapter import adapt
from ._classes import adapted
from ._errors import not_offered
from ._internals import MODULES

ROOT = "argand.paddle"
# Paddle defines its names in these modules, and the package above them gathers them.
DEEP_MODULES = {
    "": "tensor",
    "tensor": "attribute creation einsum linalg logic manipulation math ops random search stat",
    "nn": "layer clip activation common container conv loss norm pooling rnn transformer vision",
    "nn.layer": "layers activation common container conv distance loss norm pooling rnn "
    "transformer vision",
    "nn.functional": "activation common conv distance extension input loss norm pooling vision",
    "nn.initializer": "assign constant dirac initializer kaiming normal orthogonal uniform xavier",
    "optimizer": "optimizer adadelta adagrad adam adamax adamw lamb lbfgs momentum rmsprop sgd",
    "io": "dataloader reader",
    "distribution": "distribution bernoulli beta categorical cauchy dirichlet exponential gamma "
    "geometric gumbel independent kl laplace lognormal multinomial normal transform "
    "transformed_distribution uniform",
}


def _is_deep(name: str) -> bool:
    package, _, last = name.removeprefix(ROOT).removeprefix(".").rpartition(".")
    return last in DEEP_MODULES.get(package, "").split()


def _source_of(name: str) -> ModuleType | None:
    """The module whose names the one with this full name takes."""
    path = name.removeprefix(ROOT).removeprefix(".")
    if _is_deep(name):
        return sys.modules[name.rpartition(".")[0]]
    source = sys.modules["argand"]
    for part in path.split(".") if path else ():
        child = f"{source.__name__}.{part}"
        if part.startswith("_") or child == ROOT:
            return None
        may_be_file = not hasattr(source, part) and hasattr(source, "__path__")
        if may_be_file and importlib.util.find_spec(child):
            importlib.import_module(child)
        found = getattr(source, part, None)
        if not isinstance(found, ModuleType) or not found.__name__.startswith("argand."):
            return None
        source = found
    return source


def _offered_by(source: ModuleType | None) -> list[str]:
    """Its names, without those that it merely imports."""
    if source is None:
        return []
    listed = getattr(source, "__all__", None)
    return [
        name
        for name in dir(source)
        if listed is None
        or name in listed
        or getattr(vars(source).get(name), "__name__", "") == f"{source.__name__}.{name}"
    ]


def _paddle_name(name: str) -> str:
    return name.removeprefix("argand.")


def complete(
    namespace: dict[str, Any], overrides: Mapping[str, Any] | None = None
) -> Callable[[str], Any]:
    """The `__getattr__` of the module with these globals: its overrides, then Argand's names."""
    module_name = namespace["__name__"]
    source = _source_of(module_name)
    own = overrides or {}
    namespace.update(MODULES.get(module_name.removeprefix(f"{ROOT}."), {}))

    def public_names() -> list[str]:
        files = (module.name for module in pkgutil.iter_modules(namespace["__path__"]))
        names = {*namespace, *own, *files, *_offered_by(source)} - {"paddle"}
        return sorted(name for name in names if not name.startswith("_"))

    def find(name: str) -> Any:
        if name == "__all__":
            return public_names()
        child = f"{module_name}.{name}"
        if name == "__version__" and source:
            return source.__version__
        if name.startswith("_") and name not in MODULES:
            raise AttributeError(not_offered(_paddle_name(child)))
        if module_name == f"{ROOT}.tensor" and not hasattr(source, name) and not _is_deep(child):
            linalg = importlib.import_module(f"{ROOT}.linalg")
            if hasattr(linalg, name):
                return getattr(linalg, name)
        # In a deep module a function, such as `tensor.einsum`, comes before a module of its name.
        if name not in own and not (_is_deep(child) and callable(getattr(source, name, None))):
            try:
                return importlib.import_module(child)
            except NotOfferedError:
                if not hasattr(source, name) or inspect.ismodule(getattr(source, name)):
                    raise AttributeError(not_offered(_paddle_name(child))) from None
        found = own[name] if name in own else getattr(source, name)
        if inspect.isroutine(found) and not _is_deep(module_name):
            found = adapt(found, module_name, name)
        namespace[name] = adapted(found) if isinstance(found, type) else found
        return namespace[name]

    namespace["__dir__"] = public_names
    # Only for a package does `from module import name` ask the finder, which explains a miss.
    namespace.setdefault("__path__", [])
    return find


class NotOfferedError(ModuleNotFoundError):
    """It has no `name`, or else `from paddle import x` would replace its message."""


class _Mirrors(MetaPathFinder, Loader):
    """Asked last, so a file in this package wins."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{ROOT}."):
            return None
        if name.removeprefix(f"{ROOT}.") not in MODULES and _source_of(name) is None:
            raise NotOfferedError(not_offered(_paddle_name(name)))
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).setdefault("__getattr__", complete(vars(module)))


class _Aliases(MetaPathFinder, Loader):
    """Asked first, so an installed Paddle is not found."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.partition(".")[0] == "paddle" else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"argand.{module.__name__}")


def install_finder() -> None:
    """Makes `import argand.paddle.nn.functional` and the like work."""
    sys.meta_path.append(_Mirrors())


def answer_to_paddle() -> None:
    """Makes `import paddle` give `argand.paddle`."""
    sys.meta_path.insert(0, _Aliases())
