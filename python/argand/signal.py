"""The short-time Fourier transform and its inverse."""

from ._core.signal import *  # noqa: F403
