"""Single calls of the poptorch adapter. test_poptorch.py runs this file in Python 3.8."""

import os
import unittest
from unittest import mock

import numpy as np
import poptorch
import torch
from poptorch_backend import Backend

BACKEND = Backend()
ONES = np.ones((2, 3), np.float32)


def reduce(op, x, dims=None, keepdim=False, dtype=None):
    return getattr(BACKEND, f"reduce_{op}")(x=x, dims=dims, keepdim=keepdim, dtype=dtype)[0]


def uniform(seed, shape=(4,), dtype="float32"):
    return BACKEND.random_uniform(shape=list(shape), dtype=dtype, low=0.0, high=1.0, seed=seed)[0]


class Calls(unittest.TestCase):
    def unsupported(self, reason):
        return self.assertRaisesRegex(NotImplementedError, reason)

    def test_types_that_the_host_would_convert(self):
        for dtype in ("int64", "float64"):
            with self.unsupported(f"x is {dtype}"):
                reduce("any", np.array([2**32], dtype))
            with self.unsupported(f"dtype is {dtype}"):
                reduce("sum", ONES, dtype=dtype)
        with self.unsupported("dtype is bfloat16"):
            uniform(0, dtype="bfloat16")

    def test_views_and_empty_tensors(self):
        with self.unsupported("view"):
            reduce("sum", ONES.T)
        with self.unsupported("empty"):
            reduce("sum", ONES[:0])
        with self.unsupported("empty"):
            uniform(0, [2, 0])

    def test_extremes_of_bool(self):
        with self.unsupported("bool"):
            reduce("max", ONES > 0)

    def test_an_op_that_does_not_compile(self):
        with mock.patch.dict(os.environ, STAND_IN_LACKS="nansum"), self.unsupported("nansum"):
            reduce("nansum", ONES)
        self.assertEqual(reduce("nansum", ONES), 6)

    def test_a_result_made_on_the_host(self):
        with self.unsupported("on the host"):
            BACKEND.runner.results(lambda x: torch.rand(2), {"x": ONES})

    def test_any_over_several_dims(self):
        x = np.arange(24).reshape(2, 3, 4) == 6
        for dims, keepdim in [([0, -1], False), ([2, 0], True), (None, True), (None, False)]:
            expected = x.any(dims and tuple(dims), keepdims=keepdim)
            self.assertEqual(reduce("any", x, dims, keepdim).tolist(), expected.tolist())

    def test_a_new_seed_needs_no_compilation(self):
        first = uniform(2**64 - 1).tolist()
        compilations = poptorch.compilations
        self.assertNotEqual(uniform(1).tolist(), first)
        self.assertEqual(uniform(2**64 - 1).tolist(), first)
        self.assertEqual(poptorch.compilations, compilations)

    def test_more_signatures_than_the_sdk_can_load(self):
        for size in [*range(1, 300), 298, 1]:
            self.assertEqual(reduce("sum", np.ones(size, np.float32)), size)

    def test_an_unknown_target(self):
        with self.assertRaisesRegex(ValueError, "give ipu, model"):
            Backend(target="cpu")


if __name__ == "__main__":
    unittest.main()
