"""The first commands in a fresh clone, with an empty compiler cache."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Bench, Row, timed

# In this order, each with the seconds that it may take. The last repeats the tests.
COMMANDS = [("./dev run", 240), ("./dev test", 600), (".ci/run", 1800)]


def run(command: list[str], folder: Path) -> None:
    environment = {**os.environ, "CCACHE_DIR": str(folder.parent / "ccache")}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout[-4000:]}{done.stderr}")


def rows(bench: Bench) -> Iterator[Row]:
    """They take half an hour, and so are left out unless a pattern asks for them."""
    if "build/*" not in bench.patterns:
        return
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "opconform")
        clone.mkdir()
        run(["git", "clone", "--quiet", str(bench.build.parent), "."], clone)
        for command, limit in COMMANDS:
            seconds, _ = timed(partial(run, command.split(), clone))
            cores = len(os.sched_getaffinity(0))
            yield Row("build", command, cores, seconds, figures={"limit_seconds": limit})
