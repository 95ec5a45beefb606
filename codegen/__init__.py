"""Generates the C++ API, kernels' tables, Python stubs and reference page from ops/*.yaml."""
