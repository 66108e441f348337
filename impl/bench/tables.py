"""Rows as Markdown: one table for each family of ops."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from measure import Row


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"


FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "share_of_matrix_product": ("of matrix-product rate", "{:.0%}".format),
    "share_of_bandwidth": ("of bandwidth", "{:.0%}".format),
    "matmul_peer_seconds": ("PyTorch matmul", duration),
    "peer_setup_seconds": ("PyG's set-up, not counted", duration),
    "fill_seconds": ("filling a new array", duration),
    "memcpy_seconds": ("memcpy", duration),
    "float16_over_float32": ("float16 / float32", "{:.2f}".format),
    "time_over_mesh": ("time / mesh", "{:.1f}".format),
    "peak_megabytes": ("peak memory", "{:.0f} MB".format),
    "mesh_peak_megabytes": ("on the mesh", "{:.0f} MB".format),
    "limit_seconds": ("limit", duration),
    "cases": ("cases", "{:,.0f}".format),
    "terms_per_second": ("terms a second", "{:,.0f}".format),
    "peer_terms_per_second": ("in mpmath", "{:,.0f}".format),
}


def cells(row: Row) -> dict[str, str]:
    result = {"op": row.op, "case": row.case, "threads": str(row.threads)}
    result["time"] = duration(row.seconds)
    if row.peer and row.peer_seconds:
        speedup = row.peer_seconds / row.seconds
        result["peer"] = f"{duration(row.peer_seconds)} ({row.peer})"
        result["speed-up"] = f"{speedup:.2f}" if speedup < 10 else f"{speedup:.0f}"
        if row.target:
            result["target"] = f"{row.target:g}" + ("" if speedup >= row.target else " (missed)")
    for key, value in row.figures.items():
        title, show = FIGURES[key]
        result[title] = show(value)
    return result


def table(rows: list[Row]) -> str:
    records = [cells(row) for row in rows]
    titles = list(dict.fromkeys(title for record in records for title in record))
    lines = [titles, ["---"] * len(titles)]
    lines += [[record.get(title, "") for title in titles] for record in records]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(rows: list[Row]) -> str:
    def family(row: Row) -> tuple[str, str | None]:
        return row.op.partition("_")[0], next(iter(row.figures), None)

    return "\n\n".join(table(list(group)) for _, group in groupby(rows, family))
