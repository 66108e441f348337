"""A backend that answers each call with the outputs that a case file holds for it."""

import numpy as np
import opconform_cases
from array_conventions import DTYPES


def key_of(op, args):
    def plain(value):
        is_array = isinstance(value, np.ndarray)
        return (value.dtype.name, value.shape, value.tobytes()) if is_array else value

    return repr((op, sorted((name, plain(value)) for name, value in args.items())))


class Backend:
    dtypes = DTYPES

    def __init__(self, case):
        calls = opconform_cases.load(case).calls
        self._outputs = {key_of(call.op, call.args): call.outputs for call in calls}
        for op in {call.op for call in calls}:
            setattr(self, op, lambda op=op, **args: tuple(self._outputs[key_of(op, args)]))
