"""Casting operands as operators run, and casting a model's parameters once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from .. import _core
from .._precision import dtype_named, real_of
from ..nn._layer import Layer, convert
from ..nn._normalization import Normalization

LEVELS = ("O0", "O1", "O2")
# Paddle's names for operators on its lists.
SYNONYMS = {
    "matmul_v2": "matmul",
    "elementwise_add": "add",
    "elementwise_sub": "subtract",
    "elementwise_mul": "multiply",
    "elementwise_div": "divide",
    "reduce_sum": "sum",
    "reduce_mean": "mean",
}


def _level(owner: str, level: str) -> int:
    if str(level).upper() not in LEVELS:
        raise ValueError(f"{owner}: the level is one of {', '.join(LEVELS)}, not {level!r}")
    return LEVELS.index(level.upper())


def _names(given: Iterable[str] | None) -> list[str]:
    if isinstance(given, str):
        raise TypeError(f"auto_cast: expected a list of operators' names, not {given!r}")
    return [SYNONYMS.get(name, name) for name in given or ()]


@contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: Any = "float16",
) -> Iterator[None]:
    """In a `with` block or a decorated function, this thread's products run in 16 bits.

    Operators on the white list go narrow too, and those on the black list stay wide.
    """
    lists = _names(custom_white_list), _names(custom_black_list)
    previous = _core.CastRules(_level("auto_cast", level) * bool(enable), dtype, *lists).install()
    try:
        yield
    finally:
        previous.install()


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: Any = "float16",
    master_weight: bool | None = None,
    *,
    excluded_layers: Any = None,
) -> Any:
    """At O2, narrows the models' 32-bit parameters in place, and returns what it was given.

    Normalisation layers stay wide, as do `excluded_layers`, which are layers or their classes.
    """
    narrow = dtype_named(dtype)
    if narrow.name not in ("float16", "bfloat16"):
        raise ValueError(f"decorate: the dtype is float16 or bfloat16, not {narrow.name}")
    if not all(isinstance(model, Layer) for model in _listed(models)):
        raise TypeError(f"decorate: expected layers, not {models!r}")
    if _level("decorate", level) == 2:
        excluded = [Normalization, *_listed(excluded_layers)]
        kinds = tuple(entry for entry in excluded if isinstance(entry, type))
        layers = [layer for model in _listed(models) for layer in model.sublayers(True)]
        wide = [layer for layer in layers if isinstance(layer, kinds) or layer in excluded]
        kept = {id(parameter) for layer in wide for parameter in layer.parameters()}
        for optimizer in _listed(optimizers):
            optimizer._multi_precision = master_weight is not False
            optimizer._keep_masters()
        every = (parameter for model in _listed(models) for parameter in model.parameters())
        chosen = [x for x in every if id(x) not in kept and real_of(x.dtype).name == "float32"]
        convert(chosen, None, narrow)
    return models if optimizers is None else (models, optimizers)
