"""What pytest loads in every session of an environment that has opconform."""

import pytest

# The plugin needs pytest 7, and must not break an older one that has no use for it.
pytest_plugins = ["opconform._gate_tests"] if hasattr(pytest, "StashKey") else []
