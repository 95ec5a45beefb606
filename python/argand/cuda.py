"""The state of the GPU. Argand has no GPU backend, so programs that ask take their CPU path."""

__all__ = ["is_available", "synchronize"]


def is_available() -> bool:
    """Whether `device="cuda"` works."""
    return False


def synchronize() -> None:
    """Waits for the GPU's work."""
    raise RuntimeError("cuda.synchronize: cuda is not available: Argand has no GPU backend")
