"""Stands in for the spline ops as PopTorch lowers them: on the IPU alone, with int32 indices."""

import functools

import numpy as np
import torch
from numpy_backend import Backend


def lowered(method):
    @functools.wraps(method)
    def op(**arguments):
        tensors = {name: value for name, value in arguments.items() if torch.is_tensor(value)}
        assert all(tensor.device.type == "ipu" for tensor in tensors.values())
        if torch.overrides.has_torch_function(tuple(tensors.values())):
            return torch.overrides.handle_torch_function(op, tensors.values(), **arguments)
        out = method(**{**arguments, **{name: value.numpy() for name, value in tensors.items()}})
        return torch.tensor(out) if isinstance(out, np.ndarray) else tuple(map(torch.tensor, out))

    return op


spline_basis = lowered(Backend().spline_basis)
spline_weighting = lowered(Backend().spline_weighting)
spline_conv = lowered(Backend().spline_conv)
