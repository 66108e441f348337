"""A conformance gate for ML operator backends.

The package runs the `opconform` program that it holds, and has no judge of its own.
"""

from ._assertion import InconclusiveWarning, NonconformingError, Verdict, assert_conforms
from ._program import CouldNotRunError, UsageError, prefix
from ._report import Check, Failure, Report, Waiver
from ._run import run

__all__ = [
    "Check",
    "CouldNotRunError",
    "Failure",
    "InconclusiveWarning",
    "NonconformingError",
    "Report",
    "UsageError",
    "Verdict",
    "Waiver",
    "assert_conforms",
    "prefix",
    "run",
]
