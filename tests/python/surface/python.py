"""Every public module, function, class and member of the package, with its parameters."""

import ast
import enum
import functools
import importlib
import inspect
import pkgutil
import re

import argand as ag
from argand import _inspection
from argand.jit import _files, _static
from argand.paddle import _namespace, _op_test, _tensor
from argand.testing import _forms

# Users get these from functions and never name them. Their members are public.
RESULTS = {
    "argand.finfo[result]": _inspection.FloatInfo,
    "argand.iinfo[result]": _inspection.IntegerInfo,
    "argand.__array_namespace_info__[result]": _inspection.NamespaceInfo,
    "argand.jit.to_static[result]": _static.StaticFunction,
    "argand.jit.load[result]": _files.LoadedFunction,
    "argand.Tensor.register_hook[result]": ag._core.HookHandle,
    "argand.nn.Layer.register_forward_pre_hook[result]": ag.nn._hooks.ForwardHook,
}
# Only Argand makes these.
MADE = ("Tensor", "Variable", "PyLayerContext", *(cls.__name__ for cls in RESULTS.values()))
SPECIAL = ("__array_api_version__", "__array_namespace_info__", "__version__")
# What Python gives a class by itself, and the means by which a class prints, pickles or refuses.
INCIDENTAL = re.compile(
    r"__(doc|module|dict|weakref|annot\w+|firstlineno|static_attributes|dataclass_\w+|match_args"
    r"|replace|orig_bases|parameters|slots|new|init_subclass|abstractmethods|nb_\w+"
    r"|repr|reduce|[gs]etstate|(get|set|del)attr|delitem|get)__"
)


def parameters_of(function):
    """As source text, without annotations."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        if not hasattr(function, "__nb_signature__"):
            return ""
        arguments = ast.parse(f"def {function.__doc__.splitlines()[0]}: ...").body[0].args
        for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
            argument.annotation = None
        return f"({ast.unparse(arguments)})"
    plain = [given.replace(annotation=given.empty) for given in signature.parameters.values()]
    return str(inspect.Signature(plain))


def members(path, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("argand")]
    for name in {name for base in own for name in vars(base)}:
        special = name.startswith("__") and not INCIDENTAL.fullmatch(name)
        if name.startswith("_") and not special:
            continue
        if name == "__init__" and cls.__name__ in MADE:
            continue
        # It only tells what to write in its place.
        if isinstance(inspect.getattr_static(cls, name), ag._habits.Misspelling):
            continue
        member = getattr(cls, name)
        if callable(member) and not inspect.isclass(member):
            # The interpreter names the parameters of a type's slots.
            if type(member).__name__ != "wrapper_descriptor":
                yield f"{path}.{name}{parameters_of(member)}"
            elif name != "__init__":
                yield f"{path}.{name}"
        else:
            yield f"{path}.{name}"
            if getattr(member, "fset", None):
                yield f"{path}.{name} is settable"
    for base in own:
        yield from (f"{path}.{name}" for name in attributes_of(base))


def attributes_of(cls):
    """What a class written in Python gives its instances."""
    try:
        source = ast.parse(inspect.getsource(cls))
    except (OSError, TypeError):
        return []
    names = set(getattr(cls, "__dataclass_fields__", ()))
    for node in ast.walk(source):
        stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if stored and ast.unparse(node.value) == "self":
            names.add(node.attr)
    return [name for name in names if not name.startswith("_")]


def describe(path, value, classes):
    if not inspect.isclass(value):
        yield path + (parameters_of(value) if callable(value) else "")
    elif value in classes:
        yield f"{path} is {classes[value]}"
    else:
        classes[value] = path
        yield path
        bases = [base for base in value.__mro__[1:-1] if is_public(base)]
        yield from (f"{path} derives from {base.__name__}" for base in bases)
        if issubclass(value, enum.Enum):
            yield from (f"{path}.{name}" for name in value.__members__)
            return
        # What a public base has is listed there.
        yield from set(members(path, value)) - {line for b in bases for line in members(path, b)}


def is_public(cls):
    if not cls.__module__.startswith("argand"):
        return cls.__module__ != "typing"
    return any(vars(module).get(cls.__name__) is cls for module in public_modules()) and (
        not cls.__name__.startswith("_")
    )


@functools.cache
def public_modules():
    # argand.torch needs PyTorch, so its own tests list its names.
    found = pkgutil.walk_packages(ag.__path__, "argand.")
    names = [name for _, name, _ in found if not re.search(r"\._|\.libargand|\.torch", name)]
    # Argand's own come first, so that a class is listed under its own name.
    names.sort(key=lambda name: (name.startswith("argand.paddle"), -name.count("."), name))
    modules = [ag, *map(importlib.import_module, names)]
    # argand.paddle makes a name when it is first asked for.
    for module in modules:
        for name in public_names(module):
            getattr(module, name)
    return modules


def public_names(module):
    names = getattr(module, "__all__", None) or [n for n in dir(module) if not n.startswith("_")]
    names = [name for name in names if name != "torch"]
    return [*names, *(name for name in SPECIAL if module is ag)]


def lines():
    classes = {}
    for module in public_modules():
        yield module.__name__
        mirrored = module.__name__.replace(".paddle", "")
        for name in public_names(module):
            value = getattr(module, name)
            if inspect.ismodule(value):
                continue
            # argand.paddle repeats every name of argand's, which is listed once.
            if mirrored != module.__name__ and is_repeated(mirrored, name, value):
                continue
            yield from describe(f"{module.__name__}.{name}", value, classes)
    yield from (
        f"argand.testing.OpTest takes {name}" for name in (*_forms.FORMS, *_forms.SATISFIED)
    )
    for path, cls in RESULTS.items():
        yield from members(path, cls)
    yield from (
        f"python -m argand.paddle: Tensor.{name}"
        for name in sorted({*_tensor.MEMBERS, *_namespace.METHODS})
    )
    for name in public_names(_op_test):
        yield from describe(
            f"python -m argand.paddle: op_test.{name}", vars(_op_test)[name], classes
        )


def is_repeated(module, name, value):
    try:
        original = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError):
        return False
    if inspect.isclass(value) and inspect.isclass(original):
        return issubclass(value, original)
    return value is original or getattr(value, "__wrapped__", None) is original
