"""The program in this package, and its flags."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

CONFORMS, DOES_NOT_CONFORM, BAD_USAGE, COULD_NOT_RUN = range(4)

PathLike = Union[str, "os.PathLike[str]"]


class UsageError(ValueError):
    """Wrong usage or a bad input file: the program's exit status 2."""


class CouldNotRunError(RuntimeError):
    """No verdict, as when the backend does not load: the program's exit status 3."""


def prefix() -> Path:
    """The folder with `bin`, `include`, `lib` and `share`, as CMAKE_PREFIX_PATH wants it."""
    return Path(__file__).resolve().parent


BINARY = prefix() / "bin/opconform"


def name() -> str:
    """How to type the command in this shell. The program prints it in each `replay` line."""
    script = os.path.join(sysconfig.get_path("scripts"), "opconform")
    return script if os.path.exists(script) and shutil.which("opconform") != script else "opconform"


def environment() -> dict[str, str]:
    return {**os.environ, "OPCONFORM_PYTHON": os.environ.get("OPCONFORM_PYTHON") or sys.executable}


def start(arguments: Sequence[str], **streams: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen([name(), *arguments], executable=BINARY, env=environment(), **streams)


def error_for(status: int, printed: bytes) -> Exception:
    ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    text = printed.decode(errors="replace").strip() or f"opconform {ending}"
    return UsageError(text) if status == BAD_USAGE else CouldNotRunError(text)


def _word(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def flags(**values: object) -> list[str]:
    """`--name value` for each that is not None. A list repeats its flag, and a dict gives pairs."""
    words = []
    for key, value in values.items():
        if isinstance(value, Mapping):
            value = [f"{inner}={_word(item)}" for inner, item in value.items()]
        for item in value if isinstance(value, (list, tuple, set, frozenset)) else [value]:
            if item is not None:
                words += ["--" + key.replace("_", "-"), _word(item)]
    return words


def _rules(keys: Mapping[str, Any], scopes: dict[str, str], outer: str = "") -> Iterator[str]:
    def is_scope(key: str) -> bool:
        return key.lower() in {"ops", "dtypes"} - scopes.keys() and not outer

    # An override wins over the keys beside it, so it comes after them.
    for key in sorted(keys, key=is_scope):
        value = keys[key]
        if not is_scope(key) and isinstance(value, Mapping):
            yield from _rules(value, scopes, f"{outer}{key}.")
        elif not is_scope(key):
            scope = "".join(f"{part}.{scopes[part]}." for part in sorted(scopes, reverse=True))
            yield f"{scope}{outer}{key}={_word(value)}"
        elif isinstance(value, Mapping) and all(isinstance(v, Mapping) for v in value.values()):
            for label, inner in value.items():
                yield from _rules(inner, {**scopes, key.lower(): label})
        else:
            raise UsageError(f"the contract's {key!r} must map names to dicts of keys")


def contract_rules(contract: Mapping[str, Any] | str | None) -> list[str] | str | None:
    """A contract as a backend declares it, in the form that --contract takes."""
    return list(_rules(contract, {})) if isinstance(contract, Mapping) else contract
