"""Every public operator beside PyTorch. `benchmarks/operators.py` runs it."""
