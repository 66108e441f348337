"""The elementwise ops and the conversions, as functions of PyTorch's tensors."""

from __future__ import annotations

import torch
from array_conventions import Ops, binary, unary
from torch import Tensor
from torch.nn import functional

UNARY = ["abs", "neg", "sign", "relu", "floor", "ceil", "trunc", "round", "sqrt", "rsqrt"]
UNARY += ["reciprocal", "exp", "expm1", "log", "log2", "log1p", "sin", "cos", "tan", "tanh", "erf"]
UNARY += ["sigmoid", "isnan", "isfinite", "bitwise_not"]
BINARY = ["add", "sub", "mul", "div", "pow", "atan2", "copysign", "maximum", "minimum"]
BINARY += ["bitwise_and", "bitwise_or", "bitwise_xor", "floor_divide", "remainder"]
BINARY += ["eq", "ne", "lt", "le", "gt", "ge"]
# PyTorch's softplus is x above a threshold of the caller's. Its default of 20 suits float32 only;
# from 40 on, the two agree in float64 too.
SOFTPLUS_THRESHOLD = 40


def quantize(x: Tensor, scale: Tensor, zero_point: Tensor, dim: int | None) -> Tensor:
    if x.dtype != torch.float32:
        raise NotImplementedError("PyTorch quantizes only float32")
    dtype = torch.qint8 if zero_point.dtype == torch.int8 else torch.quint8
    if dim is None:
        return torch.quantize_per_tensor(x, scale, zero_point, dtype).int_repr()
    return torch.quantize_per_channel(x, scale, zero_point, dim % x.dim(), dtype).int_repr()


def dequantize(x: Tensor, scale: Tensor, zero_point: Tensor, dim: int | None) -> Tensor:
    if dim is None:
        tensor = torch._make_per_tensor_quantized_tensor(x, float(scale), int(zero_point))
    else:
        tensor = torch._make_per_channel_quantized_tensor(x, scale, zero_point, dim % x.dim())
    return tensor.dequantize()


OPS: Ops = {
    **{name: unary(getattr(torch, name)) for name in UNARY},
    **{name: binary(getattr(torch, name)) for name in BINARY},
    "shift_left": binary(torch.bitwise_left_shift),
    "shift_right": binary(torch.bitwise_right_shift),
    "silu": unary(functional.silu),
    "softplus": lambda x: functional.softplus(x, threshold=SOFTPLUS_THRESHOLD),
    "gelu": lambda x, approximate: functional.gelu(x, approximate=approximate),
    "elu": lambda x, alpha: functional.elu(x, alpha),
    # torch.prelu takes one slope for each channel, and hands it to this kernel, which broadcasts.
    "prelu": lambda x, slope: torch.ops.aten._prelu_kernel(x, slope),
    "where": lambda condition, a, b: torch.where(condition, a, b),
    "clamp": lambda x, min, max: torch.clamp(x, min, max),
    "cast": lambda x, dtype: x.to(getattr(torch, dtype)),
    "quantize": quantize,
    "dequantize": dequantize,
}
