"""Collects gate files, and makes each check a test.

A gate runs once for the whole session, on the checks that pytest has selected, and each test waits
for its own record. So the verdict is the command's, and no test pays for starting a backend.
"""

from __future__ import annotations

import fnmatch
import hashlib
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from . import _program
from ._program import CouldNotRunError, UsageError
from ._shared_run import SharedRun

_FLAGS = {
    "opconform": "flags that `opconform list` and `opconform run` share, such as --effort quick",
    "opconform_run": "flags for `opconform run` alone, such as --html report.html",
}
_FOLDER: Any = pytest.StashKey()
_GATES: Any = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opconform")
    for name, purpose in _FLAGS.items():
        group.addoption(
            "--" + name.replace("_", "-"), action="append", metavar="FLAGS", help=purpose
        )
        parser.addini(name, purpose, "args")
    parser.addini("opconform_gates", "globs of gate files", "args", ["gate.toml", "*.gate.toml"])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "opconform: a check of an opconform gate")
    config.stash[_GATES] = []


def _flags(config: pytest.Config, name: str) -> list[str]:
    given = config.getoption(name) or []
    return [*config.getini(name), *(word for text in given for word in shlex.split(text))]


def _shared_folder(config: pytest.Config) -> str:
    if hasattr(config, "workerinput"):
        return config.workerinput["opconform_folder"]
    if _FOLDER not in config.stash:
        folder = tempfile.TemporaryDirectory(prefix="opconform-")
        config.add_cleanup(folder.cleanup)
        config.stash[_FOLDER] = folder.name
    return config.stash[_FOLDER]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["opconform_folder"] = _shared_folder(node.config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Gate | None:
    name = file_path.name.lower()
    is_named = name.endswith(".toml") and parent.session.isinitpath(file_path)
    globs = parent.config.getini("opconform_gates")
    if any(fnmatch.fnmatch(name, glob.lower()) for glob in globs) or (
        is_named and name != "pyproject.toml"
    ):
        return Gate.from_parent(parent, path=file_path)
    return None


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    is_stopped = session.shouldstop or session.shouldfail
    is_broken = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
    for gate in session.config.stash[_GATES]:
        gate.run.finish(at_once=bool(is_stopped or is_broken))


class Gate(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        here = self.config.invocation_params.dir
        self.flags = ["--gate", os.path.relpath(self.path, here), *_flags(self.config, "opconform")]
        key = hashlib.sha256(os.fsencode(self.path)).hexdigest()
        self.run = SharedRun(Path(_shared_folder(self.config), key), self.flags, here)
        self.config.stash[_GATES].append(self)
        try:
            self.names = [check["name"] for check in self.run.listed()]
        except (UsageError, CouldNotRunError) as error:
            raise self.CollectError(str(error)) from None
        for name in self.names:
            yield CheckTest.from_parent(self, name=name)
        yield VerdictTest.from_parent(self, name="verdict")

    def started(self) -> SharedRun:
        if self.run.is_started():
            return self.run
        chosen = [
            item.name
            for item in self.session.items
            if isinstance(item, CheckTest) and item.path == self.path
        ]
        # A shard is a part of the selection, and would be another part of a narrower one.
        is_shard = any(word.split("=")[0] == "--shard" for word in self.flags)
        narrowed = None if is_shard or set(chosen) == set(self.names) else chosen
        jobs = getattr(self.config, "workerinput", {}).get("workercount")
        self.run.start(
            [*_program.flags(check=narrowed, jobs=jobs), *_flags(self.config, "opconform_run")]
        )
        return self.run


class _GateTest(pytest.Item):
    parent: Gate

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.add_marker("opconform")

    def repr_failure(self, excinfo: Any, style: Any = None) -> Any:
        if excinfo.errisinstance((CouldNotRunError, pytest.fail.Exception)):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CheckTest(_GateTest):
    def runtest(self) -> None:
        run = self.parent.started()
        check = run.check(self.name)
        self.user_properties += [("cases", check.cases), ("worst_share", check.worst_share)]
        # An inconclusive check has lines only if opconform itself failed on it.
        if check.blocks or (check.status == "inconclusive" and check.lines):
            pytest.fail(str(check))
        if check.status == "waived":
            pytest.xfail(check.waiver)
        for problem in self._stale_waivers(run):
            pytest.fail(f"[XPASS(strict)] {problem}")
        if check.status != "pass":
            why = ascii(check.lines[0])[1:-1] if check.lines else "no result could be rejected"
            pytest.skip(f"{check.status}: {why}")

    def _stale_waivers(self, run: SharedRun) -> Iterator[str]:
        for waiver in run.opening().waivers:
            if not fnmatch.fnmatch(self.name, waiver.checks.lower()):
                continue
            # Without a case of its own, a waiver is stale only once all its checks have passed.
            report = run.opening() if waiver.case else run.closing()
            lead = f'{report.json["gate"]["file"]}:{waiver.line}: the waiver of "{waiver.checks}"'
            yield from (one for one in report.waiver_problems if one.startswith(f"{lead} is stale"))


class VerdictTest(_GateTest):
    """The command's own verdict, which also covers what belongs to no one check."""

    def runtest(self) -> None:
        report = self.parent.started().closing()
        if not report.conforms:
            pytest.fail("\n".join([report.verdict, *report.waiver_problems, *report.errors]))
