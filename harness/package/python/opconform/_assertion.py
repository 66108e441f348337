"""One call of the user's own, put to a long-lived `opconform judge`."""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import json
import os
import re
import subprocess
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _program
from ._program import PathLike, UsageError

_MOST_JUDGES = 4
_MOST_BYTES = 256 << 20


@dataclass(frozen=True)
class Verdict:
    status: Literal["pass", "fail", "inconclusive"]
    cause: str
    lines: Sequence[str]
    conforms_under: Sequence[str]
    worst_share: float | None  # the largest error as a share of its bound; None if infinite


class NonconformingError(AssertionError):
    """The outputs are not what the op may give under the contract."""

    verdict: Verdict


class InconclusiveWarning(UserWarning):
    """The contract's bounds are too wide to reject any output of this call."""


class _Judges:
    """A process for each of the contracts last used."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[object, subprocess.Popen[bytes]] = {}

    def close(self, keep: int = 0) -> None:
        while len(self._running) > keep:
            self._end(self._running.pop(next(iter(self._running))))

    @staticmethod
    def _end(judge: subprocess.Popen[bytes]) -> bytes:
        judge.kill()
        return judge.communicate()[1]

    def ask(self, flags: list[str], digests: list[bytes], line: bytes) -> dict[str, Any]:
        key = (*flags, *digests)
        with self._lock:
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            # In a session of its own, it outlives the Ctrl-C that stops a notebook's cell.
            judge = self._running.pop(key, None) or _program.start(
                ["judge", *flags], start_new_session=True, **pipes
            )
            assert judge.stdin and judge.stdout
            try:
                with contextlib.suppress(BrokenPipeError):
                    judge.stdin.write(line)
                    judge.stdin.flush()
                answer = judge.stdout.readline()
            except BaseException:
                # Its answer would be taken for the next call's.
                self._end(judge)
                raise
            if not answer:
                raise _program.error_for(judge.wait(), self._end(judge))
            self._running[key] = judge
            self.close(keep=_MOST_JUDGES)
        return json.loads(answer)


_judges = _Judges()
atexit.register(_judges.close)
os.register_at_fork(after_in_child=_judges.forget)


def _digests(files: list[str]) -> list[bytes]:
    """An edited file needs a new judge."""
    try:
        return [hashlib.sha256(Path(file).read_bytes()).digest() for file in files]
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from None


def _case_line(op: str, args: Mapping[str, Any], outputs: Any) -> bytes:
    # Here, so that the command and the pytest plugin start without NumPy.
    from ._tensors import argument_entry, tensor_entry

    if not isinstance(args, Mapping):
        raise TypeError("args must be a dict of the op's arguments by name")
    results = outputs if isinstance(outputs, (tuple, list)) else [outputs]
    call = {
        "op": op,
        "args": {name: argument_entry(value) for name, value in args.items()},
        "outputs": [tensor_entry(result) for result in results if result is not None],
    }
    line = json.dumps({"format": 1, "calls": [call]}).encode() + b"\n"
    if len(line) > _MOST_BYTES:
        raise UsageError("the call's tensors are past the limit of 192 MiB")
    return line


def assert_conforms(
    op: str,
    args: Mapping[str, Any],
    outputs: Any,
    contract: Mapping[str, Any] | str | None = None,
    *,
    profile: str | None = None,
    gate: PathLike | None = None,
    define: PathLike | Sequence[PathLike] | None = None,
) -> Verdict:
    """Raises NonconformingError unless `outputs` are right for `op` on `args`.

    `outputs` is a tensor, or a tuple of them in the op's order. The contract is `ieee`, or that of
    `profile` or of the gate file, with the keys of `contract` set over it. `define` names ONNX
    files whose functions are ops. Raises UsageError for a call that is not one of the op's.
    """
    __tracebackhide__ = True
    rules = _program.contract_rules(contract)
    flags = _program.flags(gate=gate, define=define, profile=profile, contract=rules)
    files = _program.flags(gate=gate, define=define)[1::2]
    answer = _judges.ask(flags, _digests(files), _case_line(op, args, outputs))
    if "error" in answer:
        # The caller never saw the line that the place refers to.
        raise UsageError(
            re.sub(r"^case: line \d+, column \d+: (calls\[0\]\.?:? ?)?", "", answer["error"])
        )
    verdict = Verdict(**answer)
    if verdict.status == "inconclusive":
        why = "; ".join(verdict.lines) or "under this contract, no output could have been rejected"
        warnings.warn(f"{op}: {why}", InconclusiveWarning, stacklevel=2)
    elif verdict.status != "pass":
        error = NonconformingError("\n  ".join([f"{op} does not conform", *verdict.lines]))
        error.verdict = verdict
        raise error
    return verdict
