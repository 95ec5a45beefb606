"""Graphs and sequences. The references try every path, or loop over the edges."""

import functools
import itertools

import numpy as np
from support import FLOATING, INEXACT, INTEGER

import argand as ag

from .networks import labels, row
from .rows import In

REDUCERS = {"sum": np.sum, "mean": np.mean, "max": np.max, "min": np.min}
MESSAGES = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
EDGES = labels((5,), 3), labels((5,), 3)


def received(rows, nodes, count, how):
    out = np.zeros((count, *rows.shape[1:]), rows.dtype)
    for node in set(nodes.tolist()):
        found = REDUCERS[how](rows[nodes == node], axis=0)
        out[node] = np.floor(found) if rows.dtype.kind in "iu" and how == "mean" else found
    return out


def by_segment(how):
    return lambda rows, nodes: received(rows, nodes, nodes.max() + 1, how)


def send_u_recv(x, sources, targets, reduce_op, out_size=0):
    return received(x[sources], targets, out_size or len(x), reduce_op)


def send_ue_recv(x, y, sources, targets, message_op, reduce_op):
    return received(MESSAGES[message_op](x[sources], y[:, None]), targets, len(x), reduce_op)


def rnnt_loss(x, label, durations, lengths, **_):
    def chance(n, t, u):
        """Of going on from the time t with u labels emitted."""
        if t == durations[n]:
            return u == lengths[n]
        emitted = np.exp(x[n, t, u, label[n, u]]) * chance(n, t, u + 1) if u < lengths[n] else 0
        return np.exp(x[n, t, u, 0]) * chance(n, t + 1, u) + emitted

    return np.array([-np.log(chance(n, 0, 0)) for n in range(len(x))])


@functools.cache
def levenshtein(a, b):
    if not a or not b:
        return len(a) + len(b)
    replaced = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(replaced, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


def edit_distance(said, meant, said_lengths, meant_lengths):
    def kept(rows, lengths):
        return [tuple(t for t in own[:n] if t != 3) for own, n in zip(rows, lengths, strict=True)]

    pairs = zip(kept(said, said_lengths), kept(meant, meant_lengths), strict=True)
    return np.array([[levenshtein(*pair)] for pair in pairs])


def gather_tree(ids, parents):
    out = np.empty_like(ids)
    for n, last in np.ndindex(ids.shape[1:]):
        beam = last
        for t in reversed(range(len(ids))):
            out[t, n, last], beam = ids[t, n, beam], parents[t, n, beam]
    return out


def best_scores(x, transitions, lengths, include_bos_eos_tag):
    def score(own, path):
        ends = transitions[-1, path[0]] + transitions[-2, path[-1]] if include_bos_eos_tag else 0
        return own[range(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum() + ends

    return np.array(
        [
            max(score(own, list(path)) for path in itertools.product(range(x.shape[2]), repeat=n))
            for own, n in zip(x, lengths, strict=True)
        ]
    )


ROWS = [
    *(row(f"segment_{how}", by_segment(how), (5, 2), EDGES[0]) for how in REDUCERS),
    row("send_u_recv", send_u_recv, (3, 2), *EDGES, reduce_op="sum", out_size=4),
    row("send_u_recv", send_u_recv, (3, 2), *EDGES, reduce_op="max", dtypes=INTEGER + FLOATING),
    row("send_ue_recv", send_ue_recv, (3, 2), (5,), *EDGES, message_op="mul", reduce_op="sum"),
    row(
        "send_ue_recv",
        send_ue_recv,
        *((3, 2), In((5,), 1, 3), *EDGES),
        message_op="div",
        reduce_op="mean",
        dtypes=INEXACT,
    ),
    row(
        "send_uv",
        lambda x, y, i, j, message_op: x[i] - y[j],
        (3, 2),
        (3, 1),
        *EDGES,
        message_op="sub",
    ),
    row(
        "rnnt_loss",
        rnnt_loss,
        (2, 3, 3, 2),
        *(In(*given, ag.int32) for given in [((2, 2), 1, 1), ((2,), 1, 3), ((2,), 0, 2)]),
        fastemit_lambda=0.0,
        reduction="none",
    ),
    row(
        "edit_distance",
        edit_distance,
        *(labels((9, 6), 4), labels((9, 5), 4), In((9,), 3, 6, ag.int32), labels((9,), 6)),
        call=lambda x, y, *lengths: ag.nn.functional.edit_distance(x, y, False, [3], *lengths),
        result=ag.float32,
        dtypes=[ag.int64],
        order=0,
        ulps=0,
    ),
    row("gather_tree", gather_tree, (3, 2, 2), labels((3, 2, 2), 2), ulps=0),
    # Tied scores have several paths, so test_derived.py checks those.
    *(
        row(
            "viterbi_decode",
            best_scores,
            *((2, 3, 3), (3, 3), In((2,), 1, 3, ag.int64)),
            call=lambda *given, **options: ag.text.viterbi_decode(*given, **options).scores,
            include_bos_eos_tag=tags,
        )
        for tags in (False, True)
    ),
]
