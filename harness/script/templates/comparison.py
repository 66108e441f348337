"""Results, held against what opconform's judge worked out for this one case."""

from __future__ import annotations

import fnmatch
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tensors import Defect, Output, Refused, Unsupported, array_of


class CannotTell(Exception):
    """Neither the defect nor its absence is shown."""


@dataclass
class Result:
    """An element lies from `low` to `high`, or is a value that `also` allows at its place."""

    name: str
    dtype: str
    shape: list[int]
    low: Any = None
    high: Any = None
    also: Sequence[tuple[float, Any]] = ()

    def check(self, output: Output) -> None:
        form, right = f"{output.dtype} {list(output.held.shape)}", f"{self.dtype} {self.shape}"
        if form != right:
            raise Defect(f"{self.name} is {form}, expected {right}")
        if self.low is None:
            return
        values = output.values()
        low, high = (array_of(values.dtype.name, self.shape, end) for end in (self.low, self.high))
        fits = (low <= values) & (values <= high)
        for value, where in self.also:
            is_value = np.isnan(values) if np.isnan(value) else values == value
            fits = fits | (is_value & (array_of("bool", self.shape, where) == 1))
        wrong = np.argwhere(~fits)
        if len(wrong):
            at = tuple(wrong[0].tolist())
            least, most = low[at] + 0, high[at] + 0  # a range does not tell -0.0 from 0.0
            expected = f"{least} to {most}" if least < most else f"exactly {least}"
            raise Defect(
                f"{self.name}{list(at) or ''} = {values[at]}, expected {expected}   "
                f"({len(wrong)} of {values.size} elements wrong)"
            )


@dataclass
class Call:
    op: str
    args: dict[str, Any]
    is_judged: bool = True
    refusal: str | None = None  # the input is invalid, and the refusal must match this glob
    results: list[Result] | None = None

    def run(self, backend: Any) -> list[Output]:
        try:
            outputs: list[Output] = backend.call(self.op, self.args)
        except Unsupported as error:
            if self.is_judged and self.refusal is None:
                raise CannotTell(f"the backend declined {self.op}: {error}") from error
            return []
        except Refused as error:
            if self.is_judged and self.refusal is None:
                raise Defect(f"refused valid input: {error}") from error
            if not fnmatch.fnmatch(str(error).lower(), (self.refusal or "*").lower()):
                raise Defect(f"the refusal does not match {self.refusal}: {error}") from error
            return []
        if self.refusal is not None:
            raise Defect("answered, but should have refused")
        if self.results is not None and len(outputs) != len(self.results):
            raise Defect(f"gave {len(outputs)} outputs, expected {len(self.results)}")
        for result, output in zip(self.results or [], outputs):
            result.check(output)
        return outputs if self.is_judged else []


def digest(outputs: list[Output]) -> int:
    crc = 0
    for output in outputs:
        plain = output.held
        if "float" in output.dtype:
            plain = np.where(np.isnan(output.values()), np.nan, output.values())
        form = f"{output.dtype} {list(plain.shape)}"
        crc = zlib.crc32(form.encode() + plain.tobytes(), crc)
    return crc


def require_equal(later: Output, earlier: Output, what: str) -> None:
    """`later` may have fewer rows."""
    values = later.values()
    expected = earlier.values()[tuple(slice(extent) for extent in values.shape)]
    if values.shape != expected.shape:
        raise Defect(f"{what}: the shape is {list(values.shape)}, after {list(expected.shape)}")
    for place in np.argwhere((values != expected) & ~(np.isnan(values) & np.isnan(expected))):
        at = tuple(place.tolist())
        raise Defect(f"{what}: element {list(at)} is {values[at]}, after {expected[at]}")


@dataclass
class Case:
    calls: list[Call]
    law: str = ""
    # Where no range shows the defect: digests of the results that the judge rejected, and of some
    # that it accepts.
    rejected: int | None = None
    accepted: int | None = None
    why: str = ""

    def check(self, answers: list[list[Output]]) -> None:
        """What the calls' results must keep together."""
        knows_law = self.law in ("repeatable", "batch_invariant")
        if knows_law:
            first_of: dict[str, list[Output]] = {}
            for number, (call, outputs) in enumerate(zip(self.calls, answers), 1):
                if call.is_judged:
                    key = repr(call) if self.law == "repeatable" else "the whole batch"
                    for later, earlier in zip(outputs, first_of.setdefault(key, outputs)):
                        require_equal(later, earlier, f"call {number} is not {self.law}")
        if self.rejected is not None:
            found = digest([output for outputs in answers for output in outputs])
            if found == self.rejected:
                raise Defect(f"the results are the same as those that were rejected: {self.why}")
            if found != self.accepted and not knows_law:
                raise CannotTell("the results have changed; `opconform replay` can judge them")
