"""A matrix product on one tensor-core instruction, as the package mmasim simulates it."""

from __future__ import annotations

import ml_dtypes  # noqa: F401  (It gives NumPy the names of bfloat16 and float8.)
import mmasim.amd
import mmasim.nv_ptx
import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[np.generic]
FAMILIES = {
    "mma": mmasim.nv_ptx.MMA,
    "wgmma": mmasim.nv_ptx.WGMMA,
    "tcgen05": mmasim.nv_ptx.TCGen05MMA,
    "mfma": mmasim.amd.MFMA,
}


class Backend:
    version = "mmasim"

    def __init__(self, arch: str, instruction: str, fault: str = "none") -> None:
        family, _, form = instruction.partition(".")
        if family not in FAMILIES:
            raise ValueError(f"an instruction starts with one of {', '.join(FAMILIES)}, and a dot")
        if fault not in ("none", "dropped_term"):
            raise ValueError(f"unknown fault '{fault}'; give none, dropped_term")
        torch.set_num_threads(1)
        self._unit = FAMILIES[family](arch, form)
        self._drops_a_term = fault == "dropped_term"
        self.name = f"a simulation of {instruction} on {arch}"
        self.dtypes = [str(self._unit.a_type).rpartition(".")[2]]
        if "float8" in self.dtypes[0]:
            self.dtypes.append("float32")

    def matmul(self, a: Array, b: Array) -> Array:
        out = self._product(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
        added = [axis for axis, operand in [(-2, a), (-1, b)] if operand.ndim == 1]
        return out.squeeze(tuple(added)).astype(a.dtype)

    def scaled_matmul(
        self, a: Array, b: Array, scale_a: Array, scale_b: Array, dtype: str
    ) -> Array:
        out = self._product(a, b).astype(np.promote_types(np.dtype(dtype), np.float32))
        return np.multiply(np.multiply(out, scale_a), scale_b).astype(dtype)

    def _product(self, a: Array, b: Array) -> Array:
        """Chains the instruction along the inner axis, which is padded with zeros to fit."""
        unit = self._unit
        # Faults hide best in long sums, so only those lose their last term.
        if self._drops_a_term and a.shape[-1] > 2 * unit.k:
            a, b = a[..., :-1], b[..., :-1, :]
        rows, columns = torch.broadcast_tensors(
            self._operand(a)[..., :, None, :], self._operand(b.swapaxes(-1, -2))[..., None, :, :]
        )
        out = torch.zeros(rows.shape[:-1], dtype=unit.d_type)
        for start in range(0, rows.shape[-1] if out.numel() else 0, unit.k):
            part = slice(start, start + unit.k)
            out = unit.dpa(rows[..., part], columns[..., part], out)
        return out.numpy()

    def _operand(self, array: Array) -> torch.Tensor:
        wide = torch.from_numpy(np.array(array, np.float64, order="C"))
        padded = torch.nn.functional.pad(wide, [0, -array.shape[-1] % self._unit.k])
        return padded.to(self._unit.a_type)
