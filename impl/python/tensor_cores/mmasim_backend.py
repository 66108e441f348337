"""Matrix products on one architecture's tensor cores, as the package mmasim simulates them."""

from __future__ import annotations

from importlib import metadata
from typing import Any

import ml_dtypes  # noqa: F401  (It gives NumPy the names of bfloat16 and float8.)
import mmasim.amd
import mmasim.nv_ptx
import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
FAMILIES = {
    "mma": mmasim.nv_ptx.MMA,
    "wgmma": mmasim.nv_ptx.WGMMA,
    "tcgen05": mmasim.nv_ptx.TCGen05MMA,
    "mfma": mmasim.amd.MFMA,
}


def unit_of(arch: str, dtype: str, instruction: str) -> Any:
    family, _, form = instruction.partition(".")
    if family not in FAMILIES:
        raise ValueError(f"'{instruction}' must start with one of {', '.join(FAMILIES)}, and a dot")
    unit = FAMILIES[family](arch, form)
    if {str(unit.a_type), str(unit.b_type)} != {f"torch.{dtype}"}:
        raise ValueError(f"{instruction} does not multiply {dtype}")
    return unit


def operand(array: Array, unit: Any) -> torch.Tensor:
    """Its last axis is padded with zeros to a whole number of instructions."""
    wide = torch.from_numpy(np.array(array, np.float64, order="C"))
    return torch.nn.functional.pad(wide, [0, -array.shape[-1] % unit.k]).to(unit.a_type)


class Backend:
    version = metadata.version("mmasim")

    def __init__(self, arch: str, **instructions: str) -> None:
        """Each further option is named for a type, and holds the instruction that multiplies it."""
        torch.set_num_threads(1)
        self._units = {dtype: unit_of(arch, dtype, name) for dtype, name in instructions.items()}
        self.name = f"mmasim's simulation of {arch}"
        self.dtypes = list(self._units)

    def matmul(self, a: Array, b: Array) -> Array:
        out = self.product(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
        added = [axis for axis, factor in [(-2, a), (-1, b)] if factor.ndim == 1]
        return out.squeeze(tuple(added)).astype(a.dtype)

    def scaled_matmul(
        self, a: Array, b: Array, scale_a: Array, scale_b: Array, dtype: str
    ) -> Array:
        out = self.product(a, b).astype(np.float64 if dtype == "float64" else np.float32)
        return (out * scale_a * scale_b).astype(dtype)

    def product(self, a: Array, b: Array) -> Array:
        """Chains the instruction along the inner axis, through its own accumulator."""
        unit = self._units[a.dtype.name]
        rows, columns = torch.broadcast_tensors(
            operand(a, unit)[..., :, None, :], operand(b.swapaxes(-1, -2), unit)[..., None, :, :]
        )
        out = torch.zeros(rows.shape[:-1], dtype=unit.d_type)
        for start in range(0, rows.shape[-1] if out.numel() else 0, unit.k):
            part = slice(start, start + unit.k)
            out = unit.dpa(rows[..., part], columns[..., part], out)
        return out.numpy()
