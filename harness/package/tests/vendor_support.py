"""A vendor's workplace: a temporary folder outside the checkout, with an installed package."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path.cwd()
SOURCE = Path(__file__).resolve().parents[3]
C_FAULT = ("backend.c", "s < splines;", "s < splines && s < 4;")


def code_block(page, language, holding):
    """The example in docs/ that holds this text, so that what the docs show is what ran."""
    text = (SOURCE / "docs" / page).read_text()
    blocks = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    return next(block for block in blocks if holding in block)


class Workplace(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="opconform-")
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        self.here = self.root
        self.use(BUILD)

    def use(self, prefix):
        # Debian's Python comes first, since it is the one with NumPy.
        path = f"{prefix}/bin:/usr/bin:{os.environ['PATH']}"
        self.environment = {**os.environ, "PATH": path, "CMAKE_GENERATOR": "Ninja"}
        self.prefix = prefix

    def install(self):
        self.sh("cmake", "--install", BUILD, "--prefix", self.root / "first")
        self.use((self.root / "first").rename(self.root / "moved here"))

    def repository(self):
        """The working tree as one commit, so that the test needs no history and sees every edit."""
        self.here = self.root / "repository"
        shutil.copytree(SOURCE, self.here, ignore=shutil.ignore_patterns(".*", "build", "build-*"))
        self.sh("git", "init", "--initial-branch=main")
        self.sh("git", "add", ".")
        self.sh(
            "git", "-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "-m1"
        )
        repository, self.here = self.here, self.root
        return repository.as_uri()

    def init(self, language):
        printed = self.sh("opconform", "init", language, "mine")
        self.here = self.root / "mine"
        return printed

    def build(self):
        self.sh("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.sh("cmake", "--build", "build")

    def ctest(self, *flags, status=0):
        return self.sh("ctest", "--test-dir", "build", "--output-on-failure", *flags, status=status)

    def sh(self, *words, status=0):
        done = subprocess.run(
            words,
            cwd=self.here,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(done.returncode, status, f"{words}\n{done.stdout}")
        return done.stdout

    def read_json(self, name):
        return json.loads((self.here / name).read_text())

    def edit(self, name, old, new):
        text = (self.here / name).read_text()
        self.assertIn(old, text)
        (self.here / name).write_text(text.replace(old, new))

    def append(self, name, text):
        with (self.here / name).open("a") as file:
            file.write(text)
