"""Makes an installed tree run on an older glibc: carry.py PREFIX SYSROOT.

It copies in the libraries that the tree needs, under names of their own, and takes from each file
its demand for symbol versions that manylinux_2_28 lacks.
docs/reference/python.md says why that is sound.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import lief
from notices import write_notices

CARRIED = "lib/opconform/libraries"
NEWER_GLIBC = "libnewer-glibc-opconform.so"
OF_EVERY_SYSTEM = re.compile(r"lib(c|m|dl|pthread|rt|gcc_s)\.so|ld-linux")
NEWEST = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}
# Each has the same meaning in glibc 2.28, or is in newer_glibc.c. glibc 2.29 only took the SVID
# error handling out of the functions of libm, and 2.34 only moved the others into libc.
SAME_IN_OLD_GLIBC = re.compile(
    r"pow|log|exp|dl(open|close|sym|error|addr)|[fl]?stat|fstat64|arc4random|__libc_single_threaded"
    r"|pthread_(once|create|join|detach|[gs]etspecific|key_(create|delete)"
    r"|rwlock_(init|destroy|rdlock|wrlock|unlock))"
)


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def host_libraries(files: list[Path]) -> dict[str, Path]:
    listing = subprocess.check_output(["ldd", *files], text=True)
    found = dict(re.findall(r"^\t(\S+) => (/\S+)", listing, re.MULTILINE))
    return {
        name: Path(path)
        for name, path in found.items()
        if not OF_EVERY_SYSTEM.match(name) and name != NEWER_GLIBC
    }


def own_name(library: str) -> str:
    """So that neither the system's copy nor a backend's is ever taken for ours."""
    return library.replace(".so", "-opconform.so", 1)


def is_too_new(version: str) -> bool:
    family, _, number = version.partition("_")
    if family not in NEWEST or not number[0].isdigit():
        return False
    return tuple(map(int, number.split("."))) > NEWEST[family]


def superseded_symbols(libraries: dict[str, Path]) -> set[str]:
    """Asked for without a version, these would be given their first, and not their latest."""
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", *libraries.values()], text=True
    )
    return set(re.findall(r" (\w+)@(?:GLIBCXX_3\.4|CXXABI_1\.3)$", listing, re.MULTILINE))


def drop_new_versions(elf: Any, superseded: set[str]) -> None:
    for symbol in elf.dynamic_symbols:
        version = symbol.symbol_version
        if version is None or not version.has_auxiliary_version:
            continue
        wanted = version.symbol_version_auxiliary
        if not isinstance(wanted, lief.ELF.SymbolVersionAuxRequirement):
            continue
        if not is_too_new(wanted.name):
            continue
        is_glibc = wanted.name.startswith("GLIBC_")
        if symbol.name in superseded or (is_glibc and not SAME_IN_OLD_GLIBC.fullmatch(symbol.name)):
            sys.exit(f"carry.py: {symbol.name}@{wanted.name} is not known to be safe on glibc 2.28")
        version.as_global()
    for library in list(elf.symbols_version_requirement):
        for name in [wanted.name for wanted in library.get_auxiliary_symbols()]:
            if is_too_new(name):
                library.remove_aux_requirement(name)
        if not len(library.get_auxiliary_symbols()):
            elf.remove_version_requirement(library.name)


def rewrite(path: Path, folder: Path, libraries: dict[str, Path], superseded: set[str]) -> None:
    elf: Any = lief.ELF.parse(path)
    drop_new_versions(elf, superseded)
    tags = lief.ELF.DynamicEntry.TAG
    named = [entry for entry in elf.dynamic_entries if entry.tag in (tags.NEEDED, tags.SONAME)]
    for entry in [*named, *elf.symbols_version_requirement]:
        if entry.name in libraries:
            entry.name = own_name(entry.name)
    if path.parent == folder and path.name != NEWER_GLIBC:
        elf.add_library(NEWER_GLIBC)
    elf.remove(tags.RUNPATH)
    # The worker loads a vendor's backend, and must lend it no place to look for libraries.
    if any("-opconform.so" in name for name in elf.libraries):
        elf.add(lief.ELF.DynamicEntryRunPath(f"$ORIGIN/{os.path.relpath(folder, path.parent)}"))
    elf.write(str(path))


def require_loadable(path: Path, sysroot: Path) -> None:
    """The old glibc's own loader binds every symbol, as `ldd -r` would have it do."""
    loader, libraries = sysroot / "lib64/ld-linux-x86-64.so.2", sysroot / "lib64"
    search = f"{libraries}:{sysroot.parents[1] / 'lib'}"
    trace = dict.fromkeys(("LD_TRACE_LOADED_OBJECTS", "LD_BIND_NOW", "LD_WARN"), "1")
    command = [str(loader), "--inhibit-cache", "--library-path", search, str(path)]
    done = subprocess.run(command, env=trace, capture_output=True, text=True)
    if done.returncode != 0 or done.stderr or "not found" in done.stdout:
        sys.exit(f"carry.py: glibc 2.28 cannot load {path}:\n{done.stdout}{done.stderr}")


def main(prefix: Path, sysroot: Path) -> None:
    folder = prefix / CARRIED
    files = [path for path in prefix.rglob("*") if path.is_file() and is_elf(path)]
    libraries = host_libraries(files)
    for name, source in libraries.items():
        files.append(Path(shutil.copyfile(source, folder / own_name(name))))
    superseded = superseded_symbols(libraries)
    for path in files:
        rewrite(path, folder, libraries, superseded)
    for path in files:
        require_loadable(path, sysroot)
    write_notices(prefix / "share/doc/opconform/third-party", libraries)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
