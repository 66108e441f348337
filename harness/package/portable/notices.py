"""The licences of what a portable tree carries or has compiled in, from Debian's own records."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path

# Headers and static libraries, which leave no trace for `ldd`.
COMPILED_IN = [
    "libboost1.74-dev",
    "libcli11-dev",
    "libdlpack-dev",
    "libeigen3-dev",
    "librandom123-dev",
    "librapidcheck-dev",
    "nlohmann-json3-dev",
]
LEAD = """\
opconform is under the Apache License 2.0. This copy also holds the work of others, as Debian 12
builds it. Each package's notice is beside this file, and the licences that the notices refer to are
in common-licenses/. `apt-get source NAME=VERSION` fetches the source that is named below.

The shared libraries are in lib/opconform/libraries. Their code is unchanged. They were given other
names and a search path, and their demands for newer symbol versions were removed, by
harness/package/portable/carry.py in opconform's source.

MPFR and GMP are used under the GNU Lesser General Public License, version 3. You may replace either
with a build of your own, by copying it over the file there.

"""


def query(*words: str | Path) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)


def package_of(library: Path) -> str:
    # dpkg may know a file under /lib or under /usr/lib, which are one folder.
    return query("--search", f"*/{library.parent.name}/{library.resolve().name}").split(":")[0]


def write_notices(folder: Path, libraries: dict[str, Path]) -> None:
    uses = dict.fromkeys(COMPILED_IN, "compiled in")
    for name, library in sorted(libraries.items()):
        package = package_of(library)
        uses[package] = f"{uses[package]}, {name}" if package in uses else name
    (folder / "common-licenses").mkdir(parents=True, exist_ok=True)
    index = LEAD
    for package, use in sorted(uses.items()):
        notice = Path("/usr/share/doc", package, "copyright").read_text("utf-8")
        (folder / f"{package}.txt").write_text(notice, "utf-8")
        for name in set(re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", notice)):
            shutil.copy(Path("/usr/share/common-licenses", name), folder / "common-licenses")
        source = query("--show", "-f", "${source:Package}=${source:Version}", package)
        index += f"{package}: {use}; source {source}\n"
    (folder / "README.txt").write_text(index, "utf-8")
