"""The layers that take a network's time, beside PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from measure import Bench, Row, best_seconds_in_turns, require_agreement
from torch.nn import functional

TARGETS = {"float32": 0.8, "float16": 1.0}
AGREEMENT = {"float32": 2.0**-14, "float16": 2.0**-6}
# The channels inside a bottleneck of each stage of ResNet-50, and the side of its image.
STAGES = [(64, 56), (128, 28), (256, 14), (512, 7)]


@dataclass
class Layer:
    op: str
    label: str
    shapes: dict[str, tuple[int, ...]]
    peer: Callable[..., torch.Tensor]  # takes the tensors in order
    attributes: dict[str, Any] = field(default_factory=dict)


def convolution(kernel: int, inputs: int, outputs: int, side: int, stride: int = 1) -> Layer:
    attributes = {"stride": [stride] * 2, "padding": [kernel // 2] * 2, "dilation": [1, 1]}
    return Layer(
        "conv",
        f"{kernel} x {kernel}, {inputs} to {outputs} at {side} x {side}, stride {stride}",
        {"x": (1, inputs, side, side), "weight": (outputs, inputs, kernel, kernel)},
        partial(functional.conv2d, **attributes),
        {**attributes, "groups": 1},
    )


def resnet_convolutions() -> Iterator[Layer]:
    """Each distinct 3 x 3 and 1 x 1 layer of ResNet-50, which strides in its 3 x 3 layers."""
    yield convolution(1, 64, 64, 56)
    for channels, side in STAGES:
        if channels > 64:
            yield convolution(1, 2 * channels, channels, 2 * side)
            yield convolution(3, channels, channels, 2 * side, stride=2)
            yield convolution(1, 2 * channels, 4 * channels, 2 * side, stride=2)
        yield convolution(1, 4 * channels, channels, side)
        yield convolution(3, channels, channels, side)
        yield convolution(1, channels, 4 * channels, side)


LAYERS = [
    Layer("matmul", "1024 x 1024 x 1024", {"a": (1024, 1024), "b": (1024, 1024)}, torch.matmul),
    Layer("matmul", "1 x 4096 x 4096", {"a": (1, 4096), "b": (4096, 4096)}, torch.matmul),
    Layer("linear", "1 x 4096 x 4096", {"x": (1, 4096), "weight": (4096, 4096)}, functional.linear),
    *resnet_convolutions(),
    Layer(
        "attention",
        "12 heads of 64, length 512",
        dict.fromkeys(["query", "key", "value"], (1, 12, 512, 64)),
        functional.scaled_dot_product_attention,
        {"causal": False},
    ),
    Layer("softmax", "6144 x 512", {"x": (6144, 512)}, partial(torch.softmax, dim=-1), {"dim": -1}),
    Layer(
        "layer_norm",
        "4096 x 768",
        {"x": (4096, 768), "weight": (768,), "bias": (768,)},
        lambda x, weight, bias: functional.layer_norm(x, [768], weight, bias),
        {"axes": 1, "eps": 1e-5},
    ),
    *(
        Layer(
            "gelu",
            f"512 x 3072, {form}",
            {"x": (512, 3072)},
            partial(functional.gelu, approximate=form),
            {"approximate": form},
        )
        for form in ["none", "tanh"]
    ),
]


def layer_row(bench: Bench, layer: Layer, dtype: str, case: str, threads: int) -> Row:
    random = torch.Generator().manual_seed(0)
    tensors = {
        name: torch.randn(shape, generator=random).to(getattr(torch, dtype))
        for name, shape in layer.shapes.items()
    }
    arrays = {name: np.asarray(tensor) for name, tensor in tensors.items()}
    ours = bench.backend(threads).bind(layer.op, **arrays, **layer.attributes)
    theirs = partial(layer.peer, *tensors.values())
    # In float32, since PyTorch's float16 kernels can take seconds.
    expected = layer.peer(*(tensor.float() for tensor in tensors.values()))
    require_agreement(f"{layer.op}/{case}", ours(), [expected], AGREEMENT[dtype])
    seconds, peer_seconds = best_seconds_in_turns([ours, theirs], threads)
    return Row(layer.op, case, threads, seconds, "torch", peer_seconds, TARGETS[dtype])


def rows(bench: Bench) -> Iterator[Row]:
    for layer, dtype, threads in product(LAYERS, TARGETS, bench.thread_counts):
        if bench.wants(layer.op, case := f"{dtype}, {layer.label}"):
            yield layer_row(bench, layer, dtype, case, threads)
