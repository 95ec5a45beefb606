"""The functions that a layer calls before and after its `forward`."""

from collections.abc import Callable
from typing import Any


class ForwardHook:
    """What registering a hook gives. `remove()` ends the hook, and so does a `with` block on it."""

    def __init__(
        self,
        hooks: list["ForwardHook"],
        function: Callable[..., Any],
        *,
        is_post: bool,
        prepend: bool,
        with_kwargs: bool,
        always_call: bool = False,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a forward hook must be callable, not a {type(function).__name__}")
        self._hooks, self._function, self._is_post = hooks, function, is_post
        self._with_kwargs, self._always_call = with_kwargs, always_call
        hooks.insert(0 if prepend else len(hooks), self)

    def remove(self) -> None:
        if self in self._hooks:
            self._hooks.remove(self)

    def __enter__(self) -> "ForwardHook":
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()

    def _before(self, layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self._with_kwargs:
            new = self._function(layer, args)
            return args if new is None else new if isinstance(new, tuple) else (new,), kwargs
        new = self._function(layer, args, kwargs)
        if new is not None and not (isinstance(new, tuple) and len(new) == 2):
            raise TypeError(
                f"{type(layer).__name__}: a hook with_kwargs must give None or (args, kwargs), "
                f"not a {type(new).__name__}"
            )
        return new or (args, kwargs)

    def _after(self, layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any) -> Any:
        new = self._function(layer, args, *[kwargs] * self._with_kwargs, output)
        return output if new is None else new


def call_with_hooks(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # Copies, since a hook may add or remove hooks.
    before = [hook for hook in layer._forward_hooks if not hook._is_post]
    after = [hook for hook in layer._forward_hooks if hook._is_post]
    output = None
    try:
        for hook in before:
            args, kwargs = hook._before(layer, args, kwargs)
        output = layer.forward(*args, **kwargs)
        while after:
            output = after.pop(0)._after(layer, args, kwargs, output)
    except Exception:
        for hook in after:
            if hook._always_call:
                hook._after(layer, args, kwargs, output)
        raise
    return output
