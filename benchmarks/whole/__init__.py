"""Whole programs, each written once over a library's namespace."""
