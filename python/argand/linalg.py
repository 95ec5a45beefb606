"""Linear algebra on stacks of matrices."""

from ._core import LinAlgError as LinAlgError
from ._core.linalg import *  # noqa: F403
from ._core.ops import matmul as matmul
from ._core.ops import matrix_transpose as matrix_transpose
from ._core.ops import tensordot as tensordot
from ._core.ops import vecdot as vecdot
from ._low_rank import pca_lowrank as pca_lowrank
from ._low_rank import svd_lowrank as svd_lowrank
