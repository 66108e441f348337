"""Times the cpu backend and the gate beside their peers, and prints Markdown tables."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from dataclasses import asdict
from pathlib import Path

import array_rows
import build_rows
import cluster_rows
import gate_rows
import network_rows
import numpy as np
import spline_rows
import torch
import transport_rows
from measure import Bench, Row
from tables import markdown

GROUPS = [
    spline_rows,
    array_rows,
    network_rows,
    cluster_rows,
    transport_rows,
    gate_rows,
    build_rows,
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows here")
    parser.add_argument(
        "--only",
        action="append",
        metavar="GLOB",
        help="rows whose op/case matches, such as 'spline_conv/*'; may be repeated",
    )
    parser.add_argument(
        "--threads",
        type=int,
        action="append",
        metavar="N",
        help="may be repeated (default: 1, and all cores)",
    )
    parser.add_argument("--isa", default="auto", help="baseline, avx2 or avx512 (default: auto)")
    arguments = parser.parse_args()
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: no folder {arguments.json.parent}")
    return arguments


def describe_setting(bench: Bench, cores: int) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{models[0] if models else os.uname().machine}, {cores} logical cores; "
        f"cpu {bench.backend(1).version}, torch {torch.__version__}, NumPy {np.__version__}."
    )


def write_json(path: Path, rows: list[Row]) -> None:
    records = [asdict(row) for row in rows]
    for record in records:
        record.update(record.pop("figures"))
    partial = path.with_name(path.name + ".partial")
    partial.write_text(json.dumps(records, indent=1) + "\n")
    partial.replace(path)


def main() -> None:
    arguments = parse_arguments()
    cores = len(os.sched_getaffinity(0))
    build = Path(__file__).resolve().parents[2] / "build"
    thread_counts = sorted(set(arguments.threads or [1, cores]))
    bench = Bench(build, arguments.only or ["*"], thread_counts, arguments.isa)
    setting = describe_setting(bench, cores)
    rows = []
    for group in GROUPS:
        for row in group.rows(bench):
            print(f"{row.op}/{row.case} on {row.threads}: {row.seconds:.4g} s", file=sys.stderr)
            rows.append(row)
    if not rows:
        raise SystemExit("bench: --only matches no op/case")
    if arguments.json:
        write_json(arguments.json, rows)
    print(setting, markdown(rows), sep="\n\n")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        raise SystemExit(f"bench: {error}") from error
