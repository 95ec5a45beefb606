"""How a parameter is made."""

from dataclasses import dataclass
from typing import Any

from .._core import Tensor
from ..nn._layer import first_values
from ..nn.initializer import Initializer
from . import _names
from ._arguments import integers
from ._bits import to_dtype
from ._errors import not_offered
from ._mode import in_dynamic_mode
from ._tensor import Parameter


@dataclass
class ParamAttr:
    """A parameter's options. `learning_rate` multiplies the optimiser's."""

    name: str | None = None
    initializer: Initializer | None = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True


def create_parameter(
    shape: Any,
    dtype: Any,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Parameter | None:
    """A new parameter. `attr` is a ParamAttr, a name or an initializer; False gives None."""
    if not in_dynamic_mode():
        raise NotImplementedError(not_offered("paddle.static.create_parameter"))
    if attr is False:
        return None
    if not isinstance(attr, ParamAttr):
        attr = ParamAttr(attr) if isinstance(attr, str) else ParamAttr(initializer=attr)
    sizes, dtype = integers("create_parameter", shape), dtype and to_dtype(dtype)
    values: Tensor = first_values(
        "create_parameter", sizes, attr.initializer, dtype, is_bias, default_initializer
    )
    made = Parameter(values, attr.trainable)
    made.optimize_attr = {"learning_rate": attr.learning_rate}
    made.regularizer, made.need_clip = attr.regularizer, attr.need_clip
    vars(made)["name"] = attr.name or name or _names.generate("create_parameter") + ".w_0"
    return made
