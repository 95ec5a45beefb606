"""Collectives on any dtype. MPI moves bytes through host memory; Argand does the arithmetic."""

import enum
from typing import Any

from .._core import Tensor, ops
from .._precision import is_inexact, wide_of
from .._tensor_methods import _bytes_of
from ..autograd import no_grad
from ._world import agree, communicator, get_world_size

# MPI counts bytes in 32 bits, and a reduction holds a piece from every rank.
PIECE_BYTES = 1 << 26


class ReduceOp(enum.Enum):
    SUM, MAX, MIN, PROD, AVG = range(5)


def _joined(name: str, tensor: Tensor, option: Any = "") -> Any:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name}: expected a tensor, not {type(tensor).__name__}")
    world = communicator()
    if world is not None:
        agree(world, f"{name}({tensor.dtype.name}{list(tensor.shape)}{option})")
    return world


def _on_host(tensor: Tensor) -> Tensor:
    """A flat copy."""
    return ops.astype(tensor.detach(), tensor.dtype, device="cpu").flatten()


def _buffer(tensor: Tensor) -> Any:
    return _bytes_of(tensor).numpy()


def _pieces(flat: Tensor) -> list[Tensor]:
    length = PIECE_BYTES // flat.dtype.itemsize
    return [flat[start : start + length] for start in range(0, flat.size, length)]


def _write(tensor: Tensor, flat: Tensor) -> None:
    with no_grad():
        tensor[...] = flat.reshape(tensor.shape).to(tensor.device)


def _reduced(rows: Tensor, op: ReduceOp) -> Tensor:
    """Over the first axis, wide, and rounded once."""
    if op is ReduceOp.AVG and not is_inexact(rows.dtype):
        raise TypeError(f"all_reduce: the mean of {rows.dtype.name} tensors does not fit in place")
    functions: list[Any] = [ops.sum, ops.max, ops.min, ops.prod, ops.mean]
    as_number = rows.astype("int64") if rows.dtype.name == "bool" else rows.to(wide_of(rows.dtype))
    total: Tensor = functions[op.value](as_number, axis=0)
    return total.to(rows.dtype)


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM) -> None:
    """Gives the tensor, in place, the reduction over all ranks. Every rank gets the same bits."""
    op = ReduceOp(op)
    world = _joined("all_reduce", tensor, f", {op.name}")
    # A dtype that has no such reduction is refused in a world of one too.
    _reduced(ops.zeros([1], dtype=tensor.dtype, device="cpu"), op)
    if world is None:
        return
    flat = _on_host(tensor)
    for piece in _pieces(flat):
        # Each rank reduces its share of the elements, so each byte travels twice.
        shares = ops.zeros(
            [world.size, -(-piece.size // world.size)], dtype=flat.dtype, device="cpu"
        )
        shares.flatten()[: piece.size] = piece
        mine = ops.empty_like(shares)
        world.Alltoall(_buffer(shares), _buffer(mine))
        world.Allgather(_buffer(_reduced(mine, op)), _buffer(shares))
        piece[...] = shares.flatten()[: piece.size]
    _write(tensor, flat)


def broadcast(tensor: Tensor, src: int) -> None:
    """Gives the tensor, in place, the values that it has on rank `src`."""
    world = _joined("broadcast", tensor, f", src={src}")
    if not 0 <= src < get_world_size():
        raise ValueError(f"broadcast: there is no rank {src} among {get_world_size()}")
    if world is None:
        return
    flat = _on_host(tensor)
    for piece in _pieces(flat):
        world.Bcast(_buffer(piece), src)
    _write(tensor, flat)


def all_gather(tensor_list: list[Tensor], tensor: Tensor) -> None:
    """Makes the list hold a copy of each rank's tensor, in order."""
    world = _joined("all_gather", tensor)
    own = _on_host(tensor)
    copies = [ops.clone(own) for _ in range(get_world_size())]
    for rank, copy in enumerate(copies if world is not None else ()):
        for piece in _pieces(copy):
            world.Bcast(_buffer(piece), rank)
    tensor_list[:] = [copy.reshape(tensor.shape).to(tensor.device) for copy in copies]


def barrier() -> None:
    """Waits for every rank."""
    if (world := communicator()) is not None:
        agree(world, "barrier()")
