"""A vendor's workplace whose opconform is the wheel in the interpreter that runs the tests."""

import os
import sys
from pathlib import Path

import opconform
from vendor_support import Workplace

PYTHON_FAULT = ("backend.py", "weight[weight_index]", "weight[weight_index % 3]")


class WheelWorkplace(Workplace):
    def setUp(self):
        super().setUp()
        self.use(Path(sys.prefix))
        self.prefix = opconform.prefix()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.root)

    def start_quick_gate(self):
        self.init("python")
        self.append("gate.toml", 'effort = "quick"\n')
        os.chdir(self.here)
