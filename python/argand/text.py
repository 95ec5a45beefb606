"""Decoding sequences of tags."""

from ._core.text import *  # noqa: F403
