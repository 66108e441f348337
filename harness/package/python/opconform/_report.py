"""The JSON report, as objects. docs/reference/reports.md says what each field holds."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from ._program import CONFORMS, PathLike, UsageError

Status = Literal["pass", "fail", "crash", "timeout", "unsupported", "waived", "inconclusive"]
_Record = TypeVar("_Record", "Failure", "Check", "Waiver", "Report")


def _build(kind: type[_Record], data: Mapping[str, Any], **converted: Any) -> _Record:
    names = {entry.name for entry in dataclasses.fields(kind)}
    given = {**data, **converted, "json": data}
    return kind(**{name: value for name, value in given.items() if name in names})


@dataclass(frozen=True)
class Failure:
    """Why a check did not pass. The fields are empty where there is nothing to say."""

    status: Status
    cause: str = ""
    lines: Sequence[str] = ()
    conforms_under: Sequence[str] = ()
    trigger: Sequence[str] = ()
    shrunk_from: str = ""
    case_file: str = ""
    replay: str = ""
    script: str = ""

    def details(self) -> list[str]:
        named = {"replay": self.replay, "script": self.script}
        return [*self.lines, *(f"{label}: {text}" for label, text in named.items() if text)]


@dataclass(frozen=True, repr=False)
class Check(Failure):
    name: str = ""
    op: str = ""
    dtype: str = ""
    purpose: str = ""
    required: bool = True
    cases: int = 0
    further: Sequence[Failure] = ()
    waiver: str = ""
    worst_share: float | None = 0.0
    seconds: float = 0.0
    json: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Check:
        return _build(cls, data, further=[_build(Failure, one) for one in data.get("further", [])])

    @property
    def blocks(self) -> bool:
        """Whether it fails the gate."""
        return self.status in ("fail", "crash", "timeout") or (
            self.status == "unsupported" and self.required
        )

    def __repr__(self) -> str:
        return f"<Check {self.name}: {self.status}>"

    def __str__(self) -> str:
        parts = [
            "\n  ".join([f"{failure.status.upper()} {self.name}", *failure.details()])
            for failure in (self, *self.further)
        ]
        # A backend's own text must not drive a terminal.
        text = "\nand ".join(parts)
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


@dataclass(frozen=True)
class Waiver:
    """One glob of a gate file's waiver."""

    checks: str
    reason: str
    line: int
    link: str = ""
    expires: str = ""
    when: Sequence[str] = ()
    case: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """True if the backend conforms. `report[name]` is that check."""

    verdict: str
    exit_status: int
    complete: bool
    backend: Mapping[str, Any]
    contract: Mapping[str, Any]
    seed: int
    effort: str
    checks: Sequence[Check]
    waivers: Sequence[Waiver]
    waiver_problems: Sequence[str]
    notices: Sequence[str]
    errors: Sequence[str]
    json: Mapping[str, Any]

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Report:
        return _build(
            cls,
            data,
            checks=[Check.of(check) for check in data["checks"]],
            waivers=[_build(Waiver, waiver) for waiver in data["gate"]["waivers"]],
            waiver_problems=data["gate"]["problems"],
            notices=[notice["text"] for notice in data.get("notices", [])],
        )

    @classmethod
    def load(cls, path: PathLike) -> Report:
        """Reads what `--json` wrote."""
        try:
            return cls.of(json.loads(Path(path).read_bytes()))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UsageError(f"{path} is not a report of opconform: {error!r}") from error

    @property
    def conforms(self) -> bool:
        return self.exit_status == CONFORMS

    @property
    def failures(self) -> list[Check]:
        """The checks that fail the gate."""
        return [check for check in self.checks if check.blocks]

    def __bool__(self) -> bool:
        return self.conforms

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name.strip().lower()]

    def __repr__(self) -> str:
        return f"<Report {self.verdict}>"

    def __str__(self) -> str:
        return "\n".join(
            [*map(str, self.failures), *self.waiver_problems, *self.errors, self.verdict]
        )
