"""Runs the case in a child process, so that a crash, a hang or an exit is seen for what it is."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, Callable

from .comparison import CannotTell, Case
from .tensors import Defect

GONE, THERE, UNKNOWN = 0, 1, 3
HEADINGS = {GONE: "PASS", THERE: "FAIL", UNKNOWN: "NO VERDICT"}


def attempt(case: Case, load: Callable[[], Any], seconds: float) -> tuple[int, str]:
    where = ""
    try:
        backend = load()
        answers = []
        for number, call in enumerate(case.calls, 1):
            where = f"call {number}: " if len(case.calls) > 1 else ""
            signal.setitimer(signal.ITIMER_REAL, seconds)
            answers.append(call.run(backend))
        signal.setitimer(signal.ITIMER_REAL, 0)
        where = ""
        case.check(answers)
    except Defect as defect:
        return THERE, f"{where}{defect}"
    except CannotTell as doubt:
        return UNKNOWN, f"{where}{doubt}"
    except Exception:
        return UNKNOWN, traceback.format_exc()
    return GONE, "the defect does not show"


def main(
    case: Case, load: Callable[[str], Any], backend: str, files: dict[str, str], seconds: float
) -> None:
    if len(sys.argv) > 2 or any(word.startswith("-") for word in sys.argv[1:]):
        print(f"usage: python {sys.argv[0]} [BACKEND]", file=sys.stderr)
        sys.exit(2)
    with tempfile.TemporaryDirectory() as name:
        for file, text in files.items():
            Path(name, file).parent.mkdir(parents=True, exist_ok=True)
            Path(name, file).write_text(text, "utf-8")
        path = os.path.abspath(sys.argv[1]) if sys.argv[1:] else os.path.join(name, backend)
        verdict = Path(name, "verdict")
        child = os.fork()
        if child == 0:
            try:
                faulthandler.enable()
                status, why = attempt(case, lambda: load(path), seconds)
                verdict.write_text(f"{status}{why}", "utf-8", "backslashreplace")
            finally:
                sys.stdout.flush()
                os._exit(0)
        ending = os.waitpid(child, 0)[1]
        if verdict.exists():
            text = verdict.read_text("utf-8")
            status, why = int(text[0]), text[1:]
        elif not os.WIFSIGNALED(ending):
            status, why = THERE, "the backend ended the process"
        elif os.WTERMSIG(ending) == signal.SIGALRM:
            status, why = THERE, f"the backend gave no answer within {seconds:g} s"
        else:
            status, why = THERE, f"the backend crashed: {signal.strsignal(os.WTERMSIG(ending))}"
    print(f"{HEADINGS[status]}: {why}")
    sys.exit(status)
