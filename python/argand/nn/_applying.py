"""The base of layers without parameters: a function, with its options chosen."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .._core import Tensor
from .._habits import advice_on_keyword
from ._layer import Layer


def _initializer_for(cls: Any) -> Any:
    """An `__init__` whose signature shows the options."""

    def initialize(self: Any, *args: Any, **kwargs: Any) -> None:
        super(cls, self).__init__(*args, **kwargs)

    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    name = inspect.Parameter("name", inspect.Parameter.KEYWORD_ONLY, default=None)
    options = cls._signature.parameters.values()
    vars(initialize)["__signature__"] = inspect.Signature([this, *options, name])
    return initialize


class Applying(Layer):
    """Takes the function's parameters after its first `inputs`, or those listed in `options`.

    Any other keyword of the class fixes that parameter. The layer's mode is passed as `training`.
    """

    _function: ClassVar[Any]
    _signature: ClassVar[inspect.Signature]
    _fixed: ClassVar[dict[str, Any]]
    _has_modes: ClassVar[bool]

    def __init_subclass__(
        cls,
        function: Callable[..., Tensor] | None = None,
        inputs: int = 1,
        options: Sequence[str] | None = None,
        **fixed: Any,
    ) -> None:
        if function is None:
            return
        parameters = inspect.signature(function).parameters
        if options is None:
            options = [name for name in parameters if name not in ("training", *fixed)][inputs:]
        cls._function, cls._fixed = staticmethod(function), fixed
        cls._signature = inspect.Signature([parameters[name] for name in options])
        cls._has_modes = "training" in parameters
        chosen = "".join(f" with {name}={value!r}" for name, value in fixed.items())
        cls.__doc__ = f"Applies `{function.__name__}`{chosen}, and takes its options."
        cls.__init__ = _initializer_for(cls)  # type: ignore[method-assign]

    def __init__(self, *args: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__()
        try:
            given = self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            known = self._signature.parameters
            advice = "".join(advice_on_keyword(key, known) for key in kwargs if key not in known)
            raise TypeError(f"{type(self).__name__}: {error}{advice}") from None
        self._options = list(given)
        # As attributes, so that `to` moves an option that is a tensor.
        for option, value in given.items():
            setattr(self, option, value)

    def forward(self, *inputs: Tensor, **named: Tensor) -> Tensor:
        options = {option: vars(self)[option] for option in self._options} | self._fixed | named
        if self._has_modes:
            options["training"] = self.training
        result: Tensor = self._applied()(*inputs, **options)
        return result

    def _applied(self) -> Any:
        return self._function
