"""opconform as a vendor meets it: installed, packed, or fetched into their build."""

import re
import shlex
import shutil
import tarfile
import unittest
from pathlib import Path

from vendor_support import BUILD, C_FAULT, SOURCE, Workplace, code_block

GUIDE = "guide/kernel.md"


class Story(Workplace):
    def start(self, language, kernel):
        """Follows the steps that `init` prints, but for installing NumPy."""
        self.install()
        printed = self.init(language)
        self.assertLess(len((self.here / kernel).read_text().splitlines()), 50)
        for step in printed.split("Next:\n")[1].splitlines()[1:]:
            if "pip" not in step:
                printed = self.sh(*shlex.split(step))
        self.assertIn("CONFORMS", printed)

    def gate(self, status):
        self.build()
        return self.sh("opconform", "run", "--gate", "gate.toml", status=status)

    def break_waive_and_mend(self, kernel, right, wrong):
        self.append("gate.toml", 'effort = "quick"\n')
        self.edit(kernel, right, wrong)
        red = self.gate(status=1)
        self.assertRegex(red, r"FAIL spline_weighting/float32/\w+")
        self.assertRegex(red, r"out\[\d+, \d+\] = \S+, expected")

        replay = shlex.split(re.search(r"replay: (.*)", red)[1])
        self.assertIn("expected", self.sh(*replay, status=1))

        waivers = "".join(re.findall(r"\[\[waiver\]\].*?reason = [^\n]*\n", red, re.DOTALL))
        self.append("gate.toml", waivers)
        self.assertIn("waived", self.gate(status=0))

        self.edit(kernel, wrong, right)
        self.assertRegex(self.gate(status=1), r"gate.toml:\d+: .* is stale")
        self.edit("gate.toml", waivers, "")
        self.sh(*replay)
        self.assertIn("100% tests passed", self.ctest())


class CStory(Story):
    def test_from_init_to_a_stale_waiver(self):
        self.start("c", "backend.c")
        self.break_waive_and_mend(*C_FAULT)


class PythonStory(Story):
    def test_from_init_to_a_stale_waiver(self):
        self.start("python", "backend.py")
        self.break_waive_and_mend("backend.py", "return out", "return out.astype(np.float16)")

    def test_init_overwrites_nothing(self):
        (self.root / "gate.toml").write_text("mine")
        self.assertIn("gate.toml exists", self.sh("opconform", "init", "python", ".", status=2))
        self.assertEqual([path.read_text() for path in self.root.iterdir()], ["mine"])
        self.assertIn("not a folder", self.sh("opconform", "init", "c", "gate.toml", status=2))


class Packages(Workplace):
    def pack(self, generator, pattern):
        self.sh("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.root)
        return next(self.root.glob(pattern))

    def test_the_archive_gates_in_shards(self):
        archive = self.pack("TGZ", "*.tar.gz")
        with tarfile.open(archive) as members:
            self.assertFalse([member for member in members if member.issym()])
        self.sh("tar", "xf", archive)
        self.use(self.root / archive.name.removesuffix(".tar.gz"))
        for path in (self.prefix / "lib/cmake/opconform").iterdir():
            self.assertNotIn(str(SOURCE), path.read_text())
        self.sh("opconform", "run", "--op", "reduce_any", "--effort", "quick")

        self.init("c")
        self.edit("CMakeLists.txt", "gate.toml", "gate.toml SHARDS 2 ARGS --effort quick")
        self.build()
        self.assertIn("0 tests failed out of 3", self.ctest())
        merged = self.read_json("build/my_backend.gate/report.json")["checks"]
        listed = self.sh("opconform", "list", "--gate", "gate.toml").splitlines()
        self.assertEqual([check["name"] for check in merged], [line.split()[0] for line in listed])

        self.edit(*C_FAULT)
        self.build()
        self.assertIn("FAIL spline_weighting", self.ctest(status=8))

    def test_the_debian_package_names_what_it_needs(self):
        package = self.pack("DEB", "*.deb")
        depends = self.sh("dpkg-deb", "--field", package, "Depends")
        for library in ("libdlpack-dev", "libfmt", "libmetis", "libpugixml", "libstdc++"):
            self.assertIn(library, depends)
        self.sh("dpkg-deb", "--extract", package, "root")
        self.use(self.root / "root/usr")
        self.assertIn(f"{self.prefix}/share", self.sh("opconform", "golden", "check"))
        scored = self.sh("opconform", "selftest", "--variant", "reduce_max.starts_from_zero")
        self.assertIn("faults caught: 1 of 1", scored)

    def test_a_gate_without_a_backend_is_an_error(self):
        self.init("python")
        self.edit("CMakeLists.txt", " GATE gate.toml", "")
        printed = self.sh("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={BUILD}", status=1)
        self.assertIn("my_backend is no target", printed)


class GoogleTest(Workplace):
    def results(self, status):
        self.sh("build/gate_test", "--gtest_output=json:tests.json", status=status)
        tests = self.read_json("tests.json")["testsuites"][0]["testsuite"]
        return {
            test["name"]: test["failures"][0]["failure"] if "failures" in test else test["result"]
            for test in tests
        }

    def test_each_check_is_a_test(self):
        self.install()
        self.init("c")
        program = Path(shutil.copy(Path(__file__).parent / "vendor/gate_test.cpp", self.here))
        shown = code_block(GUIDE, "cpp", "register_gate_tests")
        self.assertIn(shown.removeprefix("// gate_test.cpp\n"), program.read_text())
        self.append("CMakeLists.txt", code_block(GUIDE, "cmake", "opconform::gtest"))
        self.append("gate.toml", 'effort = "quick"\n')
        self.build()
        golden = "spline_weighting/float32/golden"
        results = self.results(status=0)
        self.assertEqual(set(results.values()), {"COMPLETED"})
        self.assertIn(golden, self.ctest("-R", golden))

        self.append("gate.toml", f'[[waiver]]\nchecks = "{golden}"\nreason = "known"\n')
        self.assertIn("is stale", self.results(status=1)[golden])

        self.edit(*C_FAULT)
        self.build()
        broken = self.results(status=1)
        self.assertEqual(broken.keys(), results.keys())
        self.assertEqual(broken[golden], "SKIPPED")
        self.assertIn("replay: ", broken["spline_weighting/float32/exact"])

        (self.here / "build/libmy_backend.so").unlink()
        self.assertIn("libmy_backend.so", self.results(status=1)["loads"])


class FetchContent(Workplace):
    def test_builds_the_gate_and_nothing_else(self):
        url = self.repository()
        self.init("c")
        self.edit(
            "CMakeLists.txt",
            "find_package(opconform REQUIRED)",
            code_block("reference/backends.md", "cmake", "Fetch"),
        )
        self.sh("cmake", "-B", "fetched", f"-DOPCONFORM_URL={url}")

        # Built where `./dev` would build it, with the headers and the units seen where `./dev` sees
        # them, each file is a hit in ccache.
        source = self.here / "fetched/_deps/opconform-src"
        build = source / "build"
        (build / "_deps/opconform-build").mkdir(parents=True)
        for folder in ["headers", "reference", "properties", "golden", "impl", "harness"]:
            (build / folder).mkdir()
            (build / "_deps/opconform-build" / folder).symlink_to(build / folder)
        self.environment["CCACHE_BASEDIR"] = str(source)
        found = [f"-DFETCHCONTENT_SOURCE_DIR_OPCONFORM={source}", f"-DOPCONFORM_URL={url}"]
        self.sh("cmake", "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *found)
        commands = {
            Path(entry["file"]): entry["command"]
            for entry in self.read_json(build / "compile_commands.json")
        }
        self.assertNotRegex(commands[self.here / "backend.c"], r" -(W|O|ffp|fno|std)")
        self.assertFalse([path for path in commands if "tests" in path.parts[len(source.parts) :]])

        self.assertNotIn("impl/variants", self.sh("cmake", "--build", build))
        self.assertIn("0 tests failed out of 1", self.sh("ctest", "--test-dir", build))
        self.sh("cmake", "--install", build, "--prefix", self.root / "theirs")
        self.assertFalse((self.root / "theirs").exists())


if __name__ == "__main__":
    unittest.main()
