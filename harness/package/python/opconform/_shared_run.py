"""One run of a gate, which any process of a pytest session may start and all may follow."""

from __future__ import annotations

import contextlib
import fcntl
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import _program
from ._program import CONFORMS, CouldNotRunError
from ._report import Check, Report

_POLL_SECONDS = 0.02


class SharedRun:
    """The processes meet in `folder`. `flags` suit both `list` and `run`."""

    def __init__(self, folder: Path, flags: Sequence[str], cwd: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._flags, self._cwd = folder, flags, cwd
        self._log, self._records = folder / "log", folder / "records"
        self._child: subprocess.Popen[bytes] | None = None
        self._bytes_read = 0
        self._opening: Report | None = None
        self._closing: Report | None = None
        self._checks: dict[str, Check] = {}

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with (self._folder / "turn").open("a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            yield

    def listed(self) -> list[dict[str, Any]]:
        path = self._folder / "list.json"
        with self._alone():
            if not path.exists():
                arguments = ["list", *self._flags, "--json", str(path)]
                child = _program.start(arguments, cwd=self._cwd, stderr=subprocess.PIPE)
                printed = child.communicate()[1]
                if child.returncode != CONFORMS:
                    raise _program.error_for(child.returncode, printed)
        return json.loads(path.read_bytes())["checks"]

    def is_started(self) -> bool:
        with self._alone():
            return self._log.exists()

    def start(self, more: Sequence[str]) -> None:
        """Does nothing if another process has."""
        with self._alone():
            if self._log.exists():
                return
            with self._log.open("wb") as log:
                # The lock goes with the open file, and so lasts as long as the program does.
                fcntl.flock(log, fcntl.LOCK_EX)
                self._child = _program.start(
                    ["run", *self._flags, *more, "--records", str(self._records)],
                    cwd=self._cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )

    def finish(self, at_once: bool) -> None:
        """Other processes may still be following the run, unless the session is being stopped."""
        if self._child is None:
            return
        try:
            if not at_once:
                self._child.wait()
        finally:
            self._child.terminate()
            self._child.wait()

    def _has_ended(self) -> bool:
        with self._log.open("rb") as log:
            try:
                fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    def _read_records(self) -> None:
        with contextlib.suppress(FileNotFoundError), self._records.open("rb") as records:
            records.seek(self._bytes_read)
            for line in records:
                if not line.endswith(b"\n"):
                    return
                self._bytes_read += len(line)
                record = json.loads(line)
                if "verdict" not in record:
                    self._checks[record["name"]] = Check.of(record)
                elif self._opening is None:
                    self._opening = Report.of(record)
                else:
                    self._closing = Report.of(record)

    def check(self, name: str) -> Check:
        """Waits for it. Raises CouldNotRunError if the run ends without it."""
        while name not in self._checks and not self._has_ended():
            self._read_records()
            if name not in self._checks:
                time.sleep(_POLL_SECONDS)
        if name not in self._checks:
            report = self.closing()
            self._checks.update((check.name, check) for check in report.checks)
            if name not in self._checks:
                raise CouldNotRunError("\n".join(["not run", *report.errors, report.verdict]))
        return self._checks[name]

    def opening(self) -> Report:
        """The report before any check, in which each waiver's own case has been tried."""
        return self.closing() if self._opening is None else self._opening

    def closing(self) -> Report:
        """Waits for the whole report."""
        while not self._has_ended():
            time.sleep(_POLL_SECONDS)
        self._read_records()
        if self._closing is None:
            printed = self._log.read_text(errors="replace")
            raise CouldNotRunError(f"opconform ended without a report\n{printed}")
        return self._closing
