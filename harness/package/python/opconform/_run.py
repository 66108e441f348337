"""`opconform run`, as a function."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _program
from ._program import CONFORMS, DOES_NOT_CONFORM, PathLike, UsageError
from ._report import Report


def run(
    backend: PathLike | None = None,
    *,
    gate: PathLike | None = None,
    ops: Sequence[str] | None = None,
    dtypes: Sequence[str] | None = None,
    checks: Sequence[str] | None = None,
    model: PathLike | None = None,
    dims: Mapping[str, int] | None = None,
    define: PathLike | Sequence[PathLike] | None = None,
    opset: int | None = None,
    effort: Literal["quick", "standard", "deep"] | None = None,
    seed: int | Literal["random"] | None = None,
    profile: str | None = None,
    contract: Mapping[str, Any] | str | None = None,
    options: Mapping[str, object] | None = None,
    python: PathLike | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    failures: PathLike | None = None,
    flags: Sequence[str] = (),
) -> Report:
    """Gates a backend, and returns the report whether or not it conforms.

    Each keyword is the flag of that name, and `flags` takes any others, word by word. Raises
    UsageError or CouldNotRunError where the command would exit with status 2 or 3.
    """
    for name, chosen in {"ops": ops, "dtypes": dtypes, "checks": checks}.items():
        if chosen is not None and not chosen:
            raise UsageError(f"{name} is empty; leave it out to select all")
    if isinstance(flags, str) or any(word.split("=")[0] == "--json" for word in flags):
        raise UsageError("flags must be a list of words, without --json: see Report.json")
    words = _program.flags(
        backend=backend,
        gate=gate,
        op=ops,
        dtype=dtypes,
        check=checks,
        model=model,
        dim=dims,
        define=define,
        opset=opset,
        effort=effort,
        seed=seed,
        profile=profile,
        contract=_program.contract_rules(contract),
        option=options,
        python=python,
        timeout=timeout,
        jobs=jobs,
        failures=failures,
    )
    with tempfile.TemporaryDirectory(prefix="opconform-") as folder:
        report = Path(folder, "report.json")
        arguments = ["run", *words, *flags, "--json", str(report)]
        with _program.start(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            try:
                printed = child.communicate()[1]
            finally:
                child.terminate()
        if child.returncode not in (CONFORMS, DOES_NOT_CONFORM):
            raise _program.error_for(child.returncode, printed)
        return Report.load(report)
