"""Fuzz targets, one module each. `check(data)` raises for a fault, and `seeds()` gives good inputs.

scripts/fuzz drives them with libFuzzer. tests/python/runtime/test_fuzz.py replays the seeds,
mutations of them, and what the fuzzers have found.
"""

TARGETS = ["checkpoint", "device", "einsum", "graph_call", "graph_file", "index", "shards"]
