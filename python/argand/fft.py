"""Discrete Fourier transforms."""

from ._core.fft import *  # noqa: F403
