"""The spline ops in plain PyTorch, with torch_spline_conv's arguments. Autograd has the rest."""

from __future__ import annotations

import torch
from torch import Tensor


def widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def pieces(f: Tensor, degree: int) -> Tensor:
    """The polynomials that are not zero in a cell, at fraction `f`, along a new last axis."""
    g = 1 - f
    if degree == 1:
        return torch.stack([g, f], -1)
    if degree == 2:
        return torch.stack([g * g / 2, 0.5 + f * g, f * f / 2], -1)
    middle = [4 - 3 * f * f * (1 + g), 4 - 3 * g * g * (1 + f)]
    return torch.stack([g * g * g, *middle, f * f * f], -1) / 6


def slopes(f: Tensor, degree: int) -> Tensor:
    g = 1 - f
    if degree == 1:
        return torch.stack([-torch.ones_like(f), torch.ones_like(f)], -1)
    if degree == 2:
        return torch.stack([-g, g - f, f], -1)
    return torch.stack([-g * g, f * (3 * f - 4), g * (4 - 3 * g), f * f], -1) / 2


def wide_basis(
    pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor, degree: int
) -> tuple[Tensor, Tensor]:
    places = widened(pseudo) * (kernel_size - degree * is_open_spline.to(kernel_size.dtype))
    cells = places.detach().floor()
    f = places.detach() - cells
    # Through a polynomial's own terms, autograd would turn an infinite gradient into inf - inf.
    values = pieces(f, degree) + slopes(f, degree) * (places - places.detach())[:, :, None]
    steps = cells.to(kernel_size.dtype)[:, :, None] + torch.arange(degree + 1, device=pseudo.device)
    strides = kernel_size.cumprod(0) // kernel_size
    offsets = steps % kernel_size[:, None] * strides[:, None]
    # With no dimension, the basis is 1 and must still have a gradient.
    basis = 1 + places[:, :0].sum(1, keepdim=True)
    index = offsets.new_zeros(len(pseudo), 1)
    for axis in range(pseudo.shape[1]):
        basis = (values[:, axis, :, None] * basis[:, None, :]).flatten(1)
        index = (offsets[:, axis, :, None] + index[:, None, :]).flatten(1)
    return basis, index


def wide_weighting(x: Tensor, weight: Tensor, basis: Tensor, weight_index: Tensor) -> Tensor:
    factors = widened(basis)[:, :, None] * widened(x)[:, None, :]
    # Unlike a subscript's, the gradient of index_select adds in a fixed order on the CPU.
    chosen = widened(weight).index_select(0, weight_index.flatten())
    return (factors[:, :, :, None] * chosen.view(*basis.shape, *weight.shape[1:])).sum((1, 2))


def spline_basis(
    pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor, degree: int
) -> tuple[Tensor, Tensor]:
    basis, index = wide_basis(pseudo, kernel_size, is_open_spline, degree)
    return basis.to(pseudo.dtype), index


def spline_weighting(x: Tensor, weight: Tensor, basis: Tensor, weight_index: Tensor) -> Tensor:
    return wide_weighting(x, weight, basis, weight_index).to(x.dtype)


def spline_conv(
    x: Tensor,
    edge_index: Tensor,
    pseudo: Tensor,
    weight: Tensor,
    kernel_size: Tensor,
    is_open_spline: Tensor,
    degree: int,
    norm: bool,
    root_weight: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    receivers, senders, features = edge_index[0], edge_index[1], widened(x)
    basis, index = wide_basis(pseudo, kernel_size, is_open_spline, degree)
    messages = wide_weighting(features.index_select(0, senders), weight, basis, index)
    out = messages.new_zeros(len(x), weight.shape[2]).index_add(0, receivers, messages)
    if norm:
        degrees = receivers.new_zeros(len(x)).index_add(0, receivers, torch.ones_like(receivers))
        out = out / degrees.clamp(min=1)[:, None]
    if root_weight is not None:
        out = out + features @ widened(root_weight)
    if bias is not None:
        out = out + widened(bias)
    return out.to(x.dtype)
