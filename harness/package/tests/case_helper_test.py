"""The NumPy helper against the program's own reader and judge."""

import json
import shutil
import sys
import unittest
from unittest import mock

import numpy as np
from vendor_support import BUILD, Workplace, code_block

HELPERS = BUILD / "share/opconform/helpers"
sys.path.insert(0, str(HELPERS))
import opconform_cases  # noqa: E402


class CaseHelper(Workplace):
    def load(self, tensor):
        path = self.root / "case.json"
        call = (
            '{"OP": "Reduce_Max", "args": {"keepdim": "False", "dims": [0], "x": ' + tensor + "}}"
        )
        path.write_bytes(b'\xef\xbb\xbf{"format": 1,\r\n"calls": [' + call.encode() + b"]}")
        return opconform_cases.load(path)

    def x_of(self, tensor):
        return self.load(tensor).calls[0].args["x"]

    def test_the_script_in_the_docs_answers_an_export(self):
        self.init("python")
        shutil.copy(HELPERS / "opconform_cases.py", self.here)
        (self.here / "answer.py").write_text(code_block("guide/ci.md", "python", "answer.py"))
        self.sh("opconform", "export", "cases", "--gate", "gate.toml", "--effort", "quick")
        verify = ["opconform", "verify", "cases"]
        self.sh(*verify, status=1)
        self.sh("python3", "answer.py")
        self.sh(*verify)
        self.edit("backend.py", "return out", "return -out")
        self.sh("python3", "-B", "answer.py")
        self.assertIn("expected", self.sh(*verify, status=1))

    def test_the_typed_case_in_the_docs_replays(self):
        typed = code_block("reference/case-files.md", "json", "reduce_max")
        (self.root / "case.json").write_text(typed)
        self.sh("opconform", "replay", "case.json")

    def test_every_golden_loads_and_is_saved_unchanged(self):
        shutil.copytree(BUILD / "share/opconform/golden/published", self.root / "g")
        shutil.copytree(BUILD / "share/opconform/golden/generated", self.root / "g/generated")
        for path in (self.root / "g").rglob("*.json"):
            before = json.loads(path.read_text())
            case = opconform_cases.load(path)
            case.save()
            self.assertEqual(json.loads(path.read_text()), before)
            for call, entry in zip(case.calls, before["calls"]):
                self.assertEqual(len(call.expected or []), len(entry.get("expected", [])))
        conv = opconform_cases.load(self.root / "g/spline_conv-five-nodes.json").calls[0]
        self.assertEqual(conv.expected[0].ravel().tolist(), [308, 39.5, 90.5, 141.5, 192.5])
        self.assertEqual((conv.args["degree"], conv.args["norm"]), (1, True))

    def test_decimals_round_once(self):
        x = self.x_of('{"dtype": "Float16", "data": [2049.00000000000000000001, 2049, -0, "-inf"]}')
        self.assertEqual(x.tobytes(), np.array([2050, 2048, -0.0, -np.inf], np.float16).tobytes())
        x = self.x_of('{"dtype": "bfloat16", "data": [257.000000000000000001, 257, 1e-40, "nan"]}')
        self.assertEqual(x.view(np.uint16).tolist(), [0x4381, 0x4380, 0x0001, 0x7FC0])
        x = self.x_of('{"dtype": "int64", "shape": [2], "fill": 9223372036854775807}')
        self.assertEqual(x.tolist(), [2**63 - 1] * 2)

    def test_a_layout_becomes_a_view(self):
        x = self.x_of(
            '{"dtype": "int32", "data": [[1, 2], [3, 4]], "strides": [1, 3], "offset": 5}'
        )
        self.assertEqual((x.tolist(), x.strides), ([[1, 2], [3, 4]], (4, 12)))
        self.assertEqual(self.x_of('{"dtype": "bool", "shape": [2, 0], "data": []}').shape, (2, 0))

    def test_outputs_keep_their_bits_and_replace_an_earlier_reply(self):
        case = self.load('{"dtype": "bfloat16", "data": [[1, 2], [3, 4]]}')
        self.assertIs(case.calls[0].args["keepdim"], False)
        nan = np.array([0x7FC12345], np.uint32).view(np.float32)
        case.calls[0].refuse("not yet")
        case.calls[0].answer((case.calls[0].args["x"].T, None, nan))
        case.save()
        self.sh("opconform", "replay", case.path)
        transposed, payload = opconform_cases.load(case.path).calls[0].outputs
        self.assertEqual(transposed.view(np.uint16).tolist(), [[0x3F80, 0x4040], [0x4000, 0x4080]])
        self.assertEqual(payload.tobytes(), nan.tobytes())
        with self.assertRaisesRegex(TypeError, "type int16"):
            case.calls[0].answer(np.int16(1))

    def test_a_failed_save_leaves_the_file(self):
        case = self.load('{"dtype": "float32", "data": [1]}')
        before = case.path.read_bytes()
        case.calls[0].answer(np.float32(1))
        with mock.patch("os.fsync", side_effect=OSError("disk full")), self.assertRaises(OSError):
            case.save()
        self.assertEqual([path.read_bytes() for path in self.root.iterdir()], [before])


if __name__ == "__main__":
    unittest.main()
