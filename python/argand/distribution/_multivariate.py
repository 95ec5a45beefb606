"""Distributions of complex numbers, vectors and matrices."""

import math
from collections.abc import Sequence
from typing import Any

from .._checks import count, one_of
from .._core import LinAlgError, Tensor, linalg, ops
from .._inspection import result_type
from .._precision import is_complex
from ._formula import FINITE, POSITIVE, Formula, as_tensors, closed_form, require, widest


def _squared(x: Tensor) -> Tensor:
    return ops.real(x * ops.conj(x))


def _noise(shape: Sequence[int], like: Tensor) -> Tensor:
    """Normal numbers whose squared modulus has a mean of 1."""
    if not is_complex(like.dtype):
        return ops.randn(shape, "float64", device=like.device)
    parts = ops.randn([2, *shape], "float64", device=like.device) * math.sqrt(0.5)
    return ops.complex(parts[0], parts[1])


class ComplexNormal(Formula):
    """The circular complex normal distribution: the mean of |z - loc|² is scale².

    The two parts are independent, and each has half of that variance.
    """

    _ranges = (("loc", FINITE), ("scale", POSITIVE))
    _complex = ("loc",)
    loc: Tensor
    scale: Tensor

    def __init__(self, loc: Any, scale: Any) -> None:
        super().__init__(loc, scale)
        self._dtype = result_type(self._dtype, 1j)

    def _mean(self, loc: Tensor, scale: Tensor) -> Tensor:
        return loc.astype("complex128")

    def _variance(self, loc: Tensor, scale: Tensor) -> Tensor:
        return scale**2

    def _entropy(self, loc: Tensor, scale: Tensor) -> Tensor:
        return 1 + math.log(math.pi) + 2 * ops.log(scale)

    def _log_prob(self, z: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return -_squared((z - loc) / scale) - math.log(math.pi) - 2 * ops.log(scale)

    def _rsample(self, shape: Sequence[int], loc: Tensor, scale: Tensor) -> Tensor:
        return loc + scale * _noise(shape, self._mean(loc, scale))


@closed_form(ComplexNormal)
def _between_circular(loc: Tensor, scale: Tensor, to_loc: Tensor, to_scale: Tensor) -> Tensor:
    ratio = scale / to_scale
    return _squared((loc - to_loc) / to_scale) + ratio**2 - 1 - 2 * ops.log(ratio)


def _log_determinant(root: Tensor) -> Tensor:
    """Of the covariance that has this Cholesky factor."""
    return 2 * ops.sum(ops.log(ops.abs(linalg.diagonal(root))), axis=-1)


def _whitened_size(root: Tensor, columns: Tensor) -> Tensor:
    return ops.sum(_squared(linalg.triangular_solve(root, columns, upper=False)), axis=(-2, -1))


def _half_parts(x: Tensor) -> float:
    """A complex element counts as two real ones in each formula."""
    return 1 if is_complex(x.dtype) else 0.5


class MultivariateNormal(Formula):
    """A normal vector, given by one of three matrices. If anything is complex, it is circular.

    Only the lower triangle of `scale_tril` is read.
    """

    _ranges = (("loc", FINITE), ("_matrix", FINITE))
    _ranks = (1, 2)
    _complex = ("loc", "_matrix")
    loc: Tensor

    def __init__(
        self,
        loc: Any,
        covariance_matrix: Any = None,
        precision_matrix: Any = None,
        scale_tril: Any = None,
    ) -> None:
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        if len(given := [name for name, matrix in forms.items() if matrix is not None]) != 1:
            raise ValueError(f"MultivariateNormal: give one of {list(forms)}, not {given}")
        [self._form] = given
        (loc, matrix), _ = as_tensors(self, [loc, forms[self._form]])
        if loc.ndim == 0 or matrix.ndim < 2 or tuple(matrix.shape[-2:]) != (loc.shape[-1],) * 2:
            raise ValueError(
                f"MultivariateNormal: loc is {loc.shape}, but {self._form} is {matrix.shape}"
            )
        require(self, self._form, matrix, FINITE)
        super().__init__(loc, matrix, event_shape=loc.shape[-1:])
        try:
            diagonal = ops.abs(linalg.diagonal(self._root()))
        except LinAlgError:
            raise ValueError(f"MultivariateNormal: {self._form} is not positive definite") from None
        require(self, "the size of scale_tril's diagonal", diagonal, POSITIVE)

    def _root(self) -> Tensor:
        matrix = widest(vars(self)["_matrix"].to(dtype=self._dtype))
        if self._form == "scale_tril":
            return ops.tril(matrix)
        return linalg.cholesky(linalg.inv(matrix) if self._form == "precision_matrix" else matrix)

    def _wide(self) -> list[Tensor]:
        # The factor is not broadcast, so a batch that shares a matrix factors it once.
        root = self._root()
        loc = self.loc.astype(root.dtype)
        return [ops.broadcast_to(loc, [*self.batch_shape, *self.event_shape]), root]

    @property
    def scale_tril(self) -> Tensor:
        """The lower Cholesky factor of the covariance."""
        return self._rounded(self._root())

    @property
    def covariance_matrix(self) -> Tensor:
        """The mean of (x - loc) times its conjugate transpose."""
        root = self._root()
        return self._rounded(root @ ops.conj(root.mT))

    @property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        inverse = linalg.inv(self._root())
        return self._rounded(ops.conj(inverse.mT) @ inverse)

    def _mean(self, loc: Tensor, root: Tensor) -> Tensor:
        return loc

    def _variance(self, loc: Tensor, root: Tensor) -> Tensor:
        return ops.broadcast_to(ops.sum(_squared(root), axis=-1), loc.shape)

    def _log_volume(self, root: Tensor) -> Tensor:
        return _log_determinant(root) + root.shape[-1] * math.log(math.pi / _half_parts(root))

    def _entropy(self, loc: Tensor, root: Tensor) -> Tensor:
        entropy = _half_parts(root) * (self._log_volume(root) + root.shape[-1])
        return ops.broadcast_to(entropy, self.batch_shape)

    def _log_prob(self, x: Tensor, loc: Tensor, root: Tensor) -> Tensor:
        distance = _whitened_size(root, (x - loc)[..., None])
        return -_half_parts(root) * (distance + self._log_volume(root))

    def _rsample(self, shape: Sequence[int], loc: Tensor, root: Tensor) -> Tensor:
        return loc + (root @ _noise([*shape, *self.event_shape, 1], root))[..., 0]


@closed_form(MultivariateNormal)
def _between_vectors(loc: Tensor, root: Tensor, to_loc: Tensor, to_root: Tensor) -> Tensor:
    if root.dtype is not to_root.dtype:
        raise TypeError("kl_divergence: one MultivariateNormal is real and the other complex")
    spread = _whitened_size(to_root, root) + _whitened_size(to_root, (loc - to_loc)[..., None])
    volumes = _log_determinant(to_root) - _log_determinant(root)
    return _half_parts(root) * (spread - root.shape[-1] + volumes)


class LKJCholesky(Formula):
    """The Cholesky factor of a correlation matrix C.

    The density of C is in proportion to det(C) ** (concentration - 1).
    Both values of `sample_method` describe this distribution, and one sampler serves them.
    """

    _ranges = (("concentration", POSITIVE),)
    concentration: Tensor

    def __init__(
        self, dim: int = 2, concentration: Any = 1.0, sample_method: str = "onion"
    ) -> None:
        self.dim = count(self, "dim", dim, 2)
        self.sample_method = one_of(self, "sample_method", sample_method, ["onion", "cvine"])
        super().__init__(concentration, event_shape=(dim, dim))

    def _by_row(self, concentration: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's number, and the gamma shape of its squared diagonal element."""
        rows = ops.arange(self.dim, dtype="float64", device=concentration.device)
        return rows, concentration[..., None] + (self.dim - 1 - rows) / 2

    def _log_prob(self, root: Tensor, concentration: Tensor) -> Tensor:
        rows, shapes = self._by_row(concentration)
        totals = rows / 2 * math.log(math.pi) + ops.lgamma(shapes) - ops.lgamma(shapes[..., :1])
        return ops.sum(ops.xlogy(2 * shapes - 2, linalg.diagonal(root)) - totals, axis=-1)

    def _sample(self, shape: Sequence[int], concentration: Tensor) -> Tensor:
        # A row is normal numbers and then a chi number, scaled to a length of 1.
        shapes = ops.broadcast_to(self._by_row(concentration)[1], [*shape, self.dim])
        diagonal = ops.diag_embed(ops.sqrt(2 * ops.standard_gamma(shapes)))
        rows = ops.tril(_noise(diagonal.shape, diagonal), k=-1) + diagonal
        return rows / linalg.vector_norm(rows, axis=-1, keepdims=True)
