"""A backend that does what its `how` argument, or at load its `load` option, tells it to."""

import json
import mmap
import os
import signal
import struct
import sys
import time

import numpy as np

kept = []


def hang():
    while True:
        signal.pause()


def start_child():
    return os.fork() or hang()


def flood():
    for stream in (sys.stdout, sys.stderr) * 32:
        stream.write("x" * (1 << 16))


class Backend:
    name = "unruly"
    version = "1.2"

    def __init__(self, load=None, contract=None, dtype=None):
        self.calls = 0
        if contract:
            self.contract = json.loads(contract)
        if dtype:
            self.dtypes = [dtype]
        if load:
            getattr(self, load)(None)

    def act(self, how, x=None, **others):
        self.calls += 1
        result = getattr(self, how)(x, **others)
        return x if result is None and how != "nothing" else result

    def reduce_sum(self, x, dims, keepdim, dtype):
        raise NotImplementedError

    def fail(self, x):
        raise RuntimeError("no device found")

    def slow(self, x):
        time.sleep(0.3)

    def segfault(self, x):
        print("last words")
        signal.raise_signal(signal.SIGSEGV)

    def segfault_with_child(self, x):
        start_child()
        self.segfault(x)

    def abort(self, x):
        os.abort()

    def exit(self, x):
        sys.exit(0)

    def hang(self, x):
        print("last words", file=sys.stderr)
        hang()

    def flood(self, x):
        flood()

    def flood_for_ever(self, x):
        while True:
            flood()

    def flood_and_abort(self, x):
        flood()
        print("\nlast words")
        os.abort()

    def _send_header(self, size):
        os.write(3, struct.pack("4Q", 0x4F50434F4E460001, 5, self.calls + 1, size))

    def cut_off(self, x):
        self._send_header(1000)
        os._exit(0)

    def oversized(self, x):
        self._send_header(1 << 60)

    def garbage(self, x):
        os.write(3, b"not a frame".rjust(64))

    def hang_up(self, x):
        os.close(3)
        hang()

    def copy(self, x):
        return x

    def echo(self, x, **others):
        return (x, *others.values())

    def transposed(self, x):
        return x.T, x[::-1, ::-1]

    def whereabouts(self, x):
        return os.getpid(), x.ctypes.data

    def _window_file(self):
        paths = (f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd"))
        return next(path for path in paths if "opconform-window" in os.path.realpath(path))

    def truncate_window(self, x):
        os.truncate(self._window_file(), 0)

    def scribble_on_window(self, x):
        with open(self._window_file(), "r+b") as file:
            window = mmap.mmap(file.fileno(), x.nbytes)
        if not os.fork():
            while True:
                window[:] = b"\xff" * x.nbytes
                window.madvise(mmap.MADV_REMOVE)

    def _shifted(self, x, elements):
        start = x.ctypes.data - np.frombuffer(x.base, np.uint8).ctypes.data
        return np.ndarray(x.shape, x.dtype, x.base, start + elements * x.itemsize)

    def ignore_strides(self, x):
        return self._shifted(x, 0)

    def read_past(self, x):
        return self._shifted(x, x.size)

    def read_before(self, x):
        return self._shifted(x, -x.size)

    def change_input(self, x):
        x[0, 0] += 1

    def write_past_input(self, x):
        self._shifted(x, x.size)[0, 0] = 1

    def keep(self, x):
        kept.append(x)
        return kept[0]

    def arguments(self, x, **others):
        raise ValueError(" ".join(map(str, others.values())))

    def is_one_tensor(self, x, y):
        return np.int64(np.shares_memory(x, y))

    def unsupported(self, x):
        raise NotImplementedError("not on this device")

    def deep_error(self, x):
        return np.sum(x, axis=9)

    def count_calls(self, x):
        return np.int64(self.calls)

    def close_descriptors(self, x):
        os.closerange(5, 64)
        return 0

    def count_descriptors(self, x):
        return len(os.listdir("/proc/self/fd")) - 1

    def start_child(self, x):
        return os.getpid(), start_child()

    def start_detached_child(self, x):
        child = start_child()
        os.setpgid(child, child)
        return os.getpid(), child

    def several(self, x):
        return np.float16(1.5), None, x.astype(">f8"), True

    def no_batches(self, x):
        return []

    def nothing(self, x):
        return None

    def text(self, x):
        return "1.5"

    def plain_list(self, x):
        return x.tolist()

    def bad_type(self, x):
        return np.int16(1)

    def huge(self, x):
        return np.broadcast_to(np.int64(0), (1 << 20, 1 << 20))


class Delegating:
    def __getattr__(self, name):
        return getattr(Backend(), name)
