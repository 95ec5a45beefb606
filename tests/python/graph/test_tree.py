"""The tree utility."""

import collections
import dataclasses

import pytest

from argand._tree import flatten, tree_map, unflatten

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True, slots=True)
class Batch:
    rows: object
    name: str = "a"


TREE = [Pair(1, None), {"b": (2,), "a": Batch([3])}, collections.OrderedDict(z=slice(4)), ()]


def test_a_tree_comes_back_with_its_classes():
    leaves, treedef = flatten(TREE)
    assert leaves == [1, None, 2, 3, "a", slice(4)]
    assert repr(unflatten(treedef, leaves)) == repr(TREE)
    assert flatten(Batch)[0] == [Batch]


def test_structures_are_keys():
    trees = [(1, 2), (3, 4), [1, 2], Pair(1, 2), {"a": 1, "b": 2}, {"b": 1, "a": 2}, 1, ()]
    assert len({flatten(tree)[1] for tree in trees}) == len(trees) - 1


def test_a_container_can_be_a_leaf():
    assert tree_map(len, {"a": [1, 2]}, lambda x: isinstance(x, list)) == {"a": 2}


def test_wrong_trees_are_refused():
    cycle = []
    cycle.append(cycle)
    with pytest.raises(ValueError, match="a list contains itself"):
        flatten(cycle)
    with pytest.raises(ValueError, match="more leaves"):
        unflatten(flatten((1, 2))[1], [1])
    with pytest.raises(ValueError, match="1 leaves are left over"):
        unflatten(flatten((1, 2))[1], [1, 2, 3])
