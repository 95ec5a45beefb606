import numpy as np

from .rows import general


def reshaped(*shape):
    return lambda x, **_: x.reshape(shape)


ROWS = [
    general("reshape", np.reshape, (2, 3, 2), kwargs={"shape": (4, -1)}),
    general("reshape", np.reshape, (), kwargs={"shape": (1, 1)}),
    general("reshape", np.reshape, (2, 0), kwargs={"shape": (0, 5), "copy": True}),
    general("flatten", reshaped(12), (2, 3, 2)),
    general("flatten", reshaped(2, 6, 1), (2, 3, 2, 1), kwargs={"start_axis": 1, "stop_axis": -2}),
    general("flatten", reshaped(1), ()),
    general("flatten", reshaped(0), (2, 3, 0)),
    general("permute_dims", np.transpose, (2, 3, 2), kwargs={"axes": (1, -1, 0)}),
    general("permute_dims", np.transpose, (), kwargs={"axes": ()}),
    general("matrix_transpose", np.matrix_transpose, (2, 3, 2)),
    general("matrix_transpose", np.matrix_transpose, (0, 3)),
    general("broadcast_to", np.broadcast_to, (3, 1), kwargs={"shape": (2, 3, 4)}),
    general("broadcast_to", np.broadcast_to, (), kwargs={"shape": (0, 2)}),
]
