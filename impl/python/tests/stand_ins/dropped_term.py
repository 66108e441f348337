"""Simulated tensor cores that lose the last term of a long sum, where a fault hides best."""

import mmasim_backend

LONG = 64


class Backend(mmasim_backend.Backend):
    def product(self, a, b):
        if a.shape[-1] > LONG:
            a, b = a[..., :-1], b[..., :-1, :]
        return super().product(a, b)
