"""Sums and messages over the nodes of a graph."""

from ._core.geometric import *  # noqa: F403
