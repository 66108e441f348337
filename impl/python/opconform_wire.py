"""Moves the Python worker's frames, as harness/worker/protocol.h describes."""

from __future__ import annotations

import contextlib
import mmap
import os
import stat
import struct
import sys

MAGIC = 0x4F50434F4E460001
HEADER = struct.Struct("4Q")
READY = 2
LIFELINE, WINDOW, QUESTIONS, ANSWERS = 4, 5, 6, 7  # descriptors
WINDOW_BYTES = 1 << 27
IN_WINDOW, MIN_WINDOW_FIELD = 1 << 62, 1 << 10
NO_WINDOW = memoryview(b"")
FIRST_READ_BYTES = 1 << 14


def aligned(size: int) -> int:
    """What a field takes in the window."""
    return (size + 63) // 64 * 64


def are_pipes_open() -> bool:
    try:
        return all(stat.S_ISFIFO(os.fstat(pipe).st_mode) for pipe in (QUESTIONS, ANSWERS))
    except OSError:
        return False


def is_shortcut_offered() -> bool:
    """A script that starts the worker may have closed the descriptors, or used them for itself."""
    try:
        window = os.fstat(WINDOW)
    except OSError:
        return False
    return window.st_nlink == 0 and window.st_size == WINDOW_BYTES and are_pipes_open()


class Wire:
    def __init__(self, incoming: int, outgoing: int) -> None:
        os.set_inheritable(incoming, False)
        self._incoming, self._outgoing = incoming, outgoing
        self._read_ahead = b""
        self.window = NO_WINDOW

    def take_shortcut(self) -> None:
        """If it is on offer. Called before the backend can open files of its own."""
        if not is_shortcut_offered():
            return
        os.set_inheritable(QUESTIONS, False)
        os.set_inheritable(ANSWERS, False)
        with contextlib.suppress(OSError):
            window = mmap.mmap(WINDOW, WINDOW_BYTES)
            # A core dump would give memory to every page.
            window.madvise(getattr(mmap, "MADV_DONTDUMP", mmap.MADV_NORMAL))
            self.window = memoryview(window)
        os.close(WINDOW)

    def send_ready(self, serial: int, greeting: list[bytes]) -> None:
        """READY tells of the shortcut, and is the last frame before it."""
        # The backend may have closed the pipes as it loaded.
        if not self.window or not are_pipes_open():
            self.window = NO_WINDOW
            self.send(READY, serial, greeting)
            return
        self.send(READY, serial, [*greeting, struct.pack("Q", WINDOW_BYTES)])
        os.dup2(ANSWERS, self._outgoing, inheritable=False)
        os.dup2(LIFELINE, ANSWERS)
        self._incoming = os.dup2(QUESTIONS, LIFELINE, inheritable=False)
        os.close(QUESTIONS)

    def receive(self) -> tuple[int, int, memoryview]:
        """The next frame's kind, serial number and body."""
        data = self._read_ahead
        while len(data) < HEADER.size:
            more = os.read(self._incoming, FIRST_READ_BYTES)
            if not more:
                raise ConnectionResetError
            data += more
        magic, kind, serial, size = HEADER.unpack_from(data)
        if magic != MAGIC:
            sys.exit("the harness speaks another version of the protocol")
        end = HEADER.size + size
        self._read_ahead = data[end:]
        body = memoryview(data)[HEADER.size : end]
        return kind, serial, body if len(body) == size else self._completed(body, size)

    def _completed(self, start: memoryview, size: int) -> memoryview:
        body = memoryview(bytearray(size))
        body[: len(start)] = start
        rest = body[len(start) :]
        while rest:
            received = os.readv(self._incoming, [rest])
            if received == 0:
                raise ConnectionResetError
            rest = rest[received:]
        return body

    def send(self, kind: int, serial: int, body: list[bytes]) -> None:
        rest = memoryview(b"".join([HEADER.pack(MAGIC, kind, serial, sum(map(len, body))), *body]))
        while rest:
            rest = rest[os.write(self._outgoing, rest) :]
