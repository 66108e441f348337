"""What the Python worker does only behind a launcher, as harness/worker/protocol.h describes."""

from __future__ import annotations

import os
import select
import signal
import stat
import struct
import sys
import threading
from typing import NoReturn

STARTED, ENDED = 8, 9
SIGNALLED = 256


def announce(magic: int, kind: int, number: int) -> None:
    os.write(1, struct.pack("4Q", magic, kind, number, 0))


def watch_over(child: int, magic: int) -> NoReturn:
    """The harness cannot kill a process on another machine, so a hung backend is ended here."""

    def has_hung_up(milliseconds: int | None) -> bool:
        harness = select.poll()
        harness.register(0, select.POLLRDHUP)
        return bool(harness.poll(milliseconds))

    def await_hangup() -> None:
        has_hung_up(None)
        os.kill(child, signal.SIGKILL)

    threading.Thread(target=await_hangup, daemon=True).start()
    try:
        # It stays unreaped, so that no other process can take its number.
        ending = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        if ending and not has_hung_up(0):
            signalled = ending.si_code != os.CLD_EXITED
            announce(magic, ENDED, ending.si_status + SIGNALLED * signalled)
    finally:
        # The backend's own children.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        os.waitpid(child, os.WNOHANG)
        os._exit(0)


def take_streams(magic: int) -> tuple[int, int]:
    """Returns the incoming and the outgoing descriptor, in a child that prints to stderr."""
    if stat.S_ISCHR(os.fstat(0).st_mode) or os.isatty(1):
        sys.exit("the launcher must pass on its standard input, and must not use a terminal")
    # So that signals to the group spare whatever started this.
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    announce(magic, STARTED, 0)
    child = os.fork()
    if child:
        watch_over(child, magic)
    outgoing, incoming = os.dup(1), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def digest_of_file(path: str) -> bytes:
    """CRC-64/XZ, as a word."""
    table = list(range(256))
    for _ in range(8):
        table = [(entry >> 1) ^ (entry & 1) * 0xC96C5795D7870F42 for entry in table]
    crc = ones = (1 << 64) - 1
    with open(path, "rb") as file:
        for byte in file.read():
            crc = table[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return struct.pack("Q", crc ^ ones)
