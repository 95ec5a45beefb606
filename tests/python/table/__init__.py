"""The table of operators that drives the generic tests, one module a family.

Each module has a list ROWS. A public operator with no row fails the suite.
"""

import importlib
import pkgutil

ROWS = [
    row
    for module in pkgutil.iter_modules(__path__)
    for row in getattr(importlib.import_module(f"{__name__}.{module.name}"), "ROWS", [])
]
