"""Calls of the operators on graphs and sequences, and of the losses that PyTorch lacks."""

from typing import Any

from .call import Call, call, with_arguments
from .operands import IMAGE, LABELS, LEFT, MATRIX, ROW_NUMBERS, VOLUMES, Operand

NODES = Operand(lambda s: (s.rows,), 0, 32, "int64")


def _whole(shape: tuple[int, ...], low: int, high: int) -> Operand:
    return Operand(lambda _: shape, low, high, "int64")


def _received(rows: Any, nodes: Any, count: int, how: str = "sum") -> Any:
    none = rows.new_zeros(count, rows.shape[1])
    if how == "sum":
        return none.index_add(0, nodes, rows)
    return none.index_reduce(0, nodes, rows, how, include_self=False)


def _graphs() -> list[Call]:
    def segments(name: str, how: str) -> Call:
        return call(
            name, MATRIX, NODES, theirs=lambda _, x, i: _received(x, i, int(i.max()) + 1, how)
        )

    names = {"sum": "sum", "mean": "mean", "max": "amax", "min": "amin"}
    edges = ROW_NUMBERS, ROW_NUMBERS
    return [
        *(segments(f"segment_{name}", how) for name, how in names.items()),
        call("send_u_recv", MATRIX, *edges, theirs=lambda _, x, i, j: _received(x[i], j, len(x))),
        call(
            "send_ue_recv",
            MATRIX,
            MATRIX,
            *edges,
            theirs=lambda _, x, y, i, j: _received(x[i] + y, j, len(x)),
        ),
        call("send_uv", MATRIX, MATRIX, *edges, theirs=lambda _, x, y, i, j: x[i] + y[j]),
    ]


def _sequences() -> list[Call]:
    def rnnt(t: Any, x: Any, label: Any, *_: Any) -> Any:
        emits = x[:, :, :-1].gather(3, label[:, None, :, None].expand(-1, x.shape[1], -1, 1))
        sums = t.nn.functional.pad(emits[..., 0].cumsum(2), (1, 0)).float()
        totals = sums[:, 0] + x[:, 0, :, 0]
        for step in range(1, x.shape[1]):
            totals = (totals - sums[:, step]).logcumsumexp(1) + sums[:, step] + x[:, step, :, 0]
        return -totals[:, -1].mean()

    def levenshtein(t: Any, said: Any, meant: Any) -> Any:
        places = t.arange(meant.shape[1] + 1)
        row = places.expand(len(said), -1)
        for token in said.T:
            inner = t.minimum(row[:, 1:] + 1, row[:, :-1] + (meant != token[:, None]))
            row = (t.cat([row[:, :1] + 1, inner], 1) - places).cummin(1).values + places
        return row[:, -1:] / meant.shape[1]

    def backtrace(t: Any, ids: Any, parents: Any) -> Any:
        beams = [t.arange(ids.shape[2]).expand(ids.shape[1], -1)]
        for step in range(len(ids) - 1, 0, -1):
            beams.append(parents[step].gather(1, beams[-1]))
        return ids.gather(2, t.stack(beams[::-1]))

    def viterbi(t: Any, x: Any, transitions: Any, _: Any) -> Any:
        best, origins = x[:, 0], []
        for step in range(1, x.shape[1]):
            best, origin = (best[:, :, None] + transitions).max(1)
            best = best + x[:, step]
            origins.append(origin)
        scores, last = best.max(1)
        path = [last[:, None]]
        for origin in reversed(origins):
            path.append(origin.gather(1, path[-1]))
        return scores, t.cat(path[::-1], 1)

    beams = Operand(lambda s: (32, s.rows // 8, 8))
    tokens = Operand(lambda s: (s.rows // 8, 32), 0, 10, "int64")
    lattice = Operand(lambda s: (4, 32, 9, s.rows // 4), -3, 0)
    tagged = Operand(lambda s: (8, 32, s.rows // 8)), Operand(lambda s: (s.rows // 8,) * 2)
    return [
        call(
            "rnnt_loss",
            lattice,
            _whole((4, 8), 1, 32),
            _whole((4,), 32, 33),
            _whole((4,), 8, 9),
            theirs=rnnt,
        ),
        call("edit_distance", tokens, tokens, dtypes=("int64",), theirs=levenshtein),
        call("gather_tree", beams, beams.but(low=0, high=8, dtype="int64"), theirs=backtrace),
        call(
            "viterbi_decode",
            *tagged,
            _whole((8,), 32, 33),
            ours=with_arguments(False),
            theirs=viterbi,
        ),
    ]


def _losses() -> list[Call]:
    def hsigmoid(t: Any, x: Any, label: Any, weight: Any) -> Any:
        above = (label[:, None] + 32) >> t.arange(5)
        logits = (weight[above // 2 - 1] * x[:, None]).sum(2)
        return t.nn.functional.softplus(t.where(above % 2 == 1, -logits, logits)).sum(1, True)

    def npair(t: Any, x: Any, y: Any, label: Any) -> Any:
        pairs = (label[:, None] == label).to(x.dtype)
        entropy = t.nn.functional.cross_entropy(x @ y.T, pairs / pairs.sum(1, True))
        return entropy + 0.0005 * (x * x + y * y).sum(1).mean()

    def margin(t: Any, x: Any, label: Any) -> Any:
        own = (x.gather(1, label[:, None]).acos() + 0.5).cos()
        return t.nn.functional.cross_entropy(64 * x.scatter(1, label[:, None], own), label)

    def centres(t: Any, label: Any) -> Any:
        sample = t.rand(4096).index_fill(0, label, -1).argsort(stable=True)[:2048]
        return t.searchsorted(label.unique(), label), sample

    return [
        call(
            "hsigmoid_loss",
            *(MATRIX, NODES, Operand(lambda s: (31, s.columns))),
            ours=lambda f, x, label, weight: f(x, label, 32, weight),
            theirs=hsigmoid,
        ),
        call("npair_loss", LEFT, LEFT, NODES.but(shape=lambda s: (s.rows // 4,)), theirs=npair),
        call("margin_cross_entropy", MATRIX.but(low=-0.9, high=0.9), LABELS, theirs=margin),
        call(
            "class_center_sample",
            LABELS,
            dtypes=("int64",),
            ours=with_arguments(4096, 2048),
            theirs=centres,
        ),
    ]


def _fractional(image: Operand, axes: int, suffix: str) -> Call:
    def sizes(x: Any) -> list[int]:
        return [2 * length // 3 for length in x.shape[2:]]

    name = f"fractional_max_pool{axes}d"
    return call(
        name + suffix,
        image,
        ours=lambda f, x: f(x, sizes(x), 2),
        theirs=lambda t, x: getattr(t.nn.functional, name)(x, 2, sizes(x)),
        is_unique=False,
    )


def calls() -> list[Call]:
    pools = [
        _fractional(*given, suffix)
        for given in ((IMAGE, 2), (VOLUMES, 3))
        for suffix in ("", "_with_index")
    ]
    return [*_graphs(), *_sequences(), *_losses(), *pools]
