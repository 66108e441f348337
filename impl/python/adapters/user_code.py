"""Finds the module that an option names."""

from __future__ import annotations

import importlib
import os
import sys
from types import ModuleType

ADAPTERS = os.path.dirname(os.path.realpath(__file__))


def module_named(source: str) -> ModuleType:
    """A file ending in .py, or an import name, for which the working folder is searched first."""
    is_file = source.lower().endswith(".py")
    # The user's module may have the name of one of ours.
    others = [folder for folder in sys.path if folder != ADAPTERS]
    sys.path[:] = [os.path.abspath(os.path.dirname(source) if is_file else ""), *others, ADAPTERS]
    if not is_file:
        if source.endswith("_backend"):
            sys.modules.pop(source, None)
        return importlib.import_module(source)
    name = os.path.basename(source)[: -len(".py")]
    module = ModuleType("opconform_users_" + name if name in sys.modules else name)
    module.__file__ = source
    sys.modules[module.__name__] = module
    with open(source, "rb") as file:
        exec(compile(file.read(), source, "exec", dont_inherit=True), vars(module))
    return module
