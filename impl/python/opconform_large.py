"""The worker's part in a large call, as in harness/worker/host/tiles.c and memory.c."""

from __future__ import annotations

import re
import resource
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# What each version of control groups calls things.
HIERARCHIES = (
    ("0::", "sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "),
    (
        ":memory:",
        "sys/fs/cgroup/memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_inactive_file ",
    ),
)
UNLIMITED = 1 << 50


class Tiling(NamedTuple):
    """Block i of a large tensor, of `block` elements, is block keys[i] of a small one."""

    block: int
    keys: memoryview

    def tiles(self, model: memoryview, itemsize: int) -> list[memoryview]:
        size = self.block * itemsize
        blocks = [model[start : start + size] for start in range(0, len(model), size)]
        return [blocks[key] for key in self.keys]

    def new_blocks(self, data: memoryview) -> Iterator[tuple[int, bytes]]:
        """Each block that differs from the last one with its key."""
        size = len(data) // len(self.keys)
        last: dict[int, bytes] = {}
        for number, key in enumerate(self.keys):
            block = data[number * size : (number + 1) * size].tobytes()
            if last.get(key) != block:
                last[key] = block
                yield number, block


def text_of(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def number_in(path: Path, label: str, otherwise: int) -> int:
    found = re.search(rf"^{label}\s*(\d+)", text_of(path), re.MULTILINE)
    return int(found[1]) if found else otherwise


def free_memory(root: Path = Path("/")) -> int:
    """The least that the machine, this process's control groups and its own limits allow."""
    rooms = [1024 * number_in(root / "proc/meminfo", "MemAvailable:", UNLIMITED)]
    for kind, label in (resource.RLIMIT_AS, "VmSize:"), (resource.RLIMIT_DATA, "VmData:"):
        if (most := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            rooms.append(most - 1024 * number_in(root / "proc/self/status", label, 0))
    for line, mount, limit, usage, cache in HIERARCHIES:
        for name in re.findall(f"{line}/(.*)", text_of(root / "proc/self/cgroup")):
            # Any ancestor may set the limit. In a container the group is the mount itself.
            for group in (Path(name), *Path(name).parents):
                folder = root / mount / group
                used = number_in(folder / usage, "", 0)
                used -= min(used, number_in(folder / "memory.stat", cache, 0))
                rooms.append(number_in(folder / limit, "", UNLIMITED) - used)
    return max(0, min(rooms))


def reserve(needed: int) -> None:
    """Raises MemoryError if so much is not free, and has any later allocation past that raise it.

    A framework's temporaries may be several times a call's tensors. Without the limit, they would
    have the kernel end some process, perhaps another. The harness ends this one after the call.
    """
    free = free_memory()
    if free < needed:
        raise MemoryError(f"it needs {needed / 2**30:.1f} GiB, and {free / 2**30:.1f} are free")
    used = 1024 * number_in(Path("/proc/self/status"), "VmData:", 0)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (used + free - free // 16, hard))
