"""The faults of wrapping.c in Python, and two ops whose right results vary."""

import os
import signal
import time

import numpy as np


class Backend:
    name = "wrapping"
    dtypes = ("uint8", "float16")
    opset = 2

    def __init__(self, fault="", bits="32", alone=None):
        self.fault = fault
        self.period = 1 << int(bits)
        self.alone = alone

    def wrapped(self, what, number):
        return number % self.period if self.fault == what else number

    def read(self, x):
        """x in pieces, as (place, values)."""
        if self.fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "memory":
            pieces = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") >> 28
            self.untouched = [np.empty(1 << 28, np.uint8) for _ in range(pieces + 1)]
        for start in range(0, x.size, step := min(self.period, 1 << 24)):
            first = self.wrapped("read", start)
            yield start, x[first : first + min(step, x.size - start)]

    def flip(self, x, dims):
        if self.alone:
            os.mkdir(self.alone)
            time.sleep(0.2)
            os.rmdir(self.alone)
        out = np.zeros(x.size, x.dtype)
        for start, values in self.read(x):
            out[::-1][start : start + values.size] = values
        if self.fault == "count":
            out[x.size % self.period :] = 0
        if self.fault == "write":
            for start in range(self.period, x.size, self.period):
                piece = out[start : start + self.period]
                out[: piece.size] = piece
                piece[:] = 0
        if self.fault == "one":
            out[self.period + 5] = 0
        if self.fault == "input":
            x[-1] ^= 1
        return out[:-1] if self.fault == "shape" else out

    def gather(self, x, dim, index):
        return x[self.wrapped("read", index)]

    def reduce_count_nonzero(self, x, dims, keepdim, dtype):
        pieces = self.read(x[: self.wrapped("count", x.size)])
        return np.int64(self.wrapped("total", sum(np.count_nonzero(v) for _, v in pieces)))

    def layer_norm(self, x, axes, weight, bias, eps):
        """It rounds stochastically."""
        x = x.astype(np.float32)
        exact = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)
        noise = np.random.default_rng(1).integers(0, 1 << 13, x.shape, np.uint32)
        out = ((exact.view(np.uint32) + noise) >> 13 << 13).view(np.float32).astype(np.float16)
        if self.fault == "one":
            out.flat[self.period + 5] += 0.125
        return out

    def random_uniform(self, shape, dtype, low, high, seed):
        """It is right on [1, 2) in float16."""
        count = min(shape[0], self.period) if self.fault == "total" else shape[0]
        bits = np.random.default_rng(seed).integers(0x3C00, 0x4000, count, np.uint16)
        out = np.resize(bits, shape).view(np.float16)
        out[self.wrapped("count", out.size) :] = 0
        return out
