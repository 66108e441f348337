"""Follows the README and each task page as a reader would, in an empty folder.

The pages keep to this convention, and any other block of code fails the test:
- Each line of an `sh` block is a command. It exits with 0, unless it ends in `# exits with N`.
- Each line of a `text` block is a line of the last command's output.
- A `yaml` block is a GitHub workflow, whose `run` steps are commands.
- Any other block is a file, which its first line names: `# NAME` or `# at the end of NAME`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from gating import ENVIRONMENT, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs/guide").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
RUN_ELSEWHERE = {
    "./dev wheel": "It compiles everything. .ci/run runs it, with --test.",
    "pip install build/opconform-*.whl": "harness/package/tests/wheel/run.sh installs the wheel.",
    "./dev run": "It compiles, and then runs what TestWheel.test_the_main_job runs.",
    "./dev test": "It is the first step of .ci/run.",
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """What the wheel installs, put together from the build tree."""
    site = tmp_path_factory.mktemp("site")
    package = shutil.copytree(ROOT / "harness/package/python/opconform", site / "opconform")
    for part in ("bin", "include", "lib", "share"):
        (package / part).symlink_to(ROOT / "build" / part)
    # Not the interpreter's whole folder, beside which CMake would find conda's libraries.
    (site / "bin").mkdir()
    for tool in ("python3", "pytest"):
        (site / "bin" / tool).symlink_to(Path(sys.executable).with_name(tool))
    return {
        **ENVIRONMENT,
        "PATH": f"{package}/bin:{site}/bin:{os.environ['PATH']}",
        "PYTHONPATH": str(site),
        "PYTEST_PLUGINS": "opconform.pytest_plugin",
    }


class Reader:
    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = environment
        self.printed = ""

    def follow(self, page):
        prose = BLOCK.sub("", page)
        assert not re.findall(r"^ {4}.*|.*```.*", prose, re.MULTILINE), "code outside a block"
        assert not re.findall(r"`opconform \w+ [^`]*`", prose), "a command outside a block"
        for language, block in BLOCK.findall(page):
            {"sh": self.run_lines, "text": self.expect, "yaml": self.run_workflow}.get(
                language, self.write
            )(block)

    def run_lines(self, block):
        for line in block.replace("\\\n", " ").splitlines():
            command, _, comment = (part.strip() for part in line.partition(" # "))
            status = re.fullmatch(r"exits with (\d)", comment)
            if command.startswith("cd "):
                self.folder /= command[3:]
            elif command not in RUN_ELSEWHERE:
                self.run(command, int(status[1]) if status else 0)

    def run_workflow(self, block):
        shards = re.search(r"shard: \[(.*?)\]", block)[1].split(", ")
        for step in re.findall(r"\brun: (.*)", block):
            for command in dict.fromkeys(step.replace("${{matrix.shard}}", n) for n in shards):
                self.run(command, 0)

    def run(self, command, status):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.printed = done.stdout
        assert done.returncode == status, f"{command}\n{self.printed}"

    def expect(self, block):
        printed = [line.strip() for line in self.printed.splitlines()]
        for line in block.splitlines():
            assert line.strip() in printed, f"{line}\nis not in\n{self.printed}"

    def write(self, block):
        heading = re.match(r"(?:#|//) (at the end of )?([\w-]+\.\w+)\n", block)
        assert heading, f"this block names no file:\n{block}"
        with (self.folder / heading[2]).open("a" if heading[1] else "w") as file:
            file.write(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_does_what_the_page_says(page, tmp_path, environment):
    Reader(tmp_path, environment).follow(page.read_text())


def test_each_command_that_runs_elsewhere_is_shown():
    shown = "".join(page.read_text() for page in PAGES)
    assert [command for command in RUN_ELSEWHERE if command not in shown] == []


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nopconform run --no-such-flag\n```",
        "```sh\nopconform --version   # exits with 1\n```",
        "```sh\nopconform --version\n```\n```text\nCONFORMS\n```",
        "```bash\nopconform --version\n```",
        "Run this:\n\n    opconform --version",
        "Run `opconform run --gate gate.toml`.",
    ],
)
def test_a_page_that_is_wrong_or_hides_a_command_fails(page, tmp_path, environment):
    with pytest.raises(AssertionError):
        Reader(tmp_path, environment).follow(page)
