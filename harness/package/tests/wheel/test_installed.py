"""The wheel, the archive and a build from a git URL, as a new user meets them."""

import os
import re
import shutil
import sys
from pathlib import Path

from vendor_support import C_FAULT, SOURCE
from wheel_support import PYTHON_FAULT, WheelWorkplace

PACKAGING = Path(os.environ["OPCONFORM_PACKAGING"])
SYSROOT = PACKAGING / "x86_64-conda-linux-gnu/sysroot"


class TestWheel(WheelWorkplace):
    def test_the_main_job(self):
        self.assertIn("CONFORMS", self.sh("opconform", "run", "--effort", "quick"))

    def test_from_init_to_a_script(self):
        self.start_quick_gate()
        self.assertRegex(self.sh("pytest", "-q"), r"\n\d+ passed")
        self.edit(*PYTHON_FAULT)
        red = self.sh("pytest", "-x", status=1)
        script = re.search(r"script: (.*)", red)[1]
        self.assertRegex(self.sh("python", script, status=1), r"FAIL: out\[.*expected")
        replay = re.search(r"replay: (.*)", red)[1]
        self.assertIn("FAIL", self.sh("sh", "-c", replay, status=1))
        self.edit(PYTHON_FAULT[0], PYTHON_FAULT[2], PYTHON_FAULT[1])
        self.assertIn("PASS", self.sh("python", script))

    def test_a_backend_in_c_builds_with_its_header(self):
        self.init("c")
        self.append("gate.toml", 'effort = "quick"\n')
        self.build()
        self.assertIn(f"={self.prefix}/include\n", (self.here / "build/CMakeCache.txt").read_text())
        self.assertIn("100% tests passed", self.ctest())
        self.edit(*C_FAULT)
        self.build()
        self.assertIn("FAIL spline_weighting", self.ctest(status=8))

    def test_a_backend_runs_in_this_interpreter_though_it_is_not_on_the_path(self):
        self.environment["PATH"] = "/usr/bin"
        (self.here / "mine.py").write_text("import sys\nraise ImportError(sys.prefix)")
        command = (Path(sys.prefix, "bin/opconform"), "list", "--backend", "mine.py")
        self.assertIn(f"ImportError: {sys.prefix}", self.sh(*command, status=3))
        other = self.sh(*command, "--python", "/usr/bin/python3", status=3)
        self.assertNotIn(f"ImportError: {sys.prefix}", other)

    def test_it_has_the_goldens_and_the_notices(self):
        self.assertIn(str(self.prefix), self.sh("opconform", "golden", "check"))
        notices = (self.prefix / "share/doc/opconform/third-party/README.txt").read_text()
        for library in (self.prefix / "lib/opconform/libraries").glob("*-opconform.so.*"):
            self.assertIn(library.name.replace("-opconform", ""), notices)


class TestArchive(WheelWorkplace):
    def test_it_gates_on_the_oldest_glibc(self):
        self.sh("tar", "xf", os.environ["OPCONFORM_ARCHIVE"], "--strip-components=1")
        # Started through the loader, the program would take the loader's folder for its own.
        for program in ("bin/opconform", "lib/opconform/opconform-worker"):
            loader = SYSROOT / "lib64/ld-2.28.so"
            self.sh(PACKAGING / "bin/patchelf", "--set-interpreter", loader, program)
        shutil.copy(PACKAGING / "lib/libgcc_s.so.1", self.root)
        self.environment.update(
            LD_LIBRARY_PATH=f"{SYSROOT}/lib64:{self.root}", LD_DEBUG="libs", LD_DEBUG_OUTPUT="loads"
        )
        ops = "spline_conv,reduce_sum,pow,exp,partition_graph,onnx_run,graph"
        gate = ("--opset", "2", "--op", ops, "--dtype", "float32", "--effort", "quick")
        self.assertIn("CONFORMS", self.sh("bin/opconform", "run", *gate, "--html", "report.html"))
        scored = self.sh("bin/opconform", "selftest", "--variant", "reduce_max.starts_from_zero")
        self.assertIn("faults caught: 1 of 1", scored)

        logs = "".join(log.read_text() for log in self.root.glob("loads.*"))
        loaded = {Path(path) for path in re.findall(r"calling init: (.*)", logs)}
        self.assertIn(SYSROOT / "lib64/libc.so.6", loaded)
        self.assertIn("cpu.so", {path.name for path in loaded})
        self.assertFalse([path for path in loaded if not {SYSROOT, self.root} & {*path.parents}])


class TestSource(WheelWorkplace):
    def test_pip_installs_a_git_url(self):
        url = self.repository()
        self.sh(PACKAGING / "bin/python", "-m", "venv", "--without-pip", "theirs")
        # Seen from a build folder at its top, pip's clone is the same to ccache as the checkout.
        self.environment.update(TMPDIR=str(self.root), CCACHE_BASEDIR=str(self.root))
        self.environment.update(CC="cc", CXX="c++")
        for language in ("C", "CXX"):
            self.environment[f"CMAKE_{language}_COMPILER_LAUNCHER"] = "ccache"
        pip = (PACKAGING / "bin/python", "-m", "pip", "--python", "theirs/bin/python")
        self.sh(*pip, "install", "--no-deps", "-Cbuild-dir=build", f"git+{url}")
        gated = self.sh("theirs/bin/opconform", "run", "--op", "reduce_any", "--effort", "quick")
        self.assertIn("CONFORMS", gated)
        version = re.search(r"opconform VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[1]
        self.assertTrue(list(self.root.glob(f"theirs/lib/*/*/opconform-{version}.dist-info")))
