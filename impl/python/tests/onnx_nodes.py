"""Writes an ONNX node as a call of one of our ops, where the two mean the same.

A translation takes the node's inputs in order and its attributes by name. One that lacks a
parameter for some input or attribute does not apply.
"""

import inspect

import numpy as np
from onnx import helper
from onnx_ops.elementwise import BINARY, UNARY


class NoCounterpart(Exception):
    pass


def require(condition):
    if not condition:
        raise NoCounterpart


def unary(op):
    return lambda x: (op, dict(x=x))


def binary(op):
    def call(a, b):
        require(a.dtype == b.dtype and (op not in ("div", "pow") or a.dtype.kind == "f"))
        return op, dict(a=a, b=b)

    return call


def along_axis(op):
    return lambda x, *, axis=-1: (op, dict(x=x, dim=axis))


def swish(x, *, alpha=1):
    require(alpha == 1)
    return "silu", dict(x=x)


def mod(a, b, *, fmod=0):
    require(not fmod)
    return "remainder", dict(a=a, b=b)


def clip(x, low=None, high=None):
    require(low is not None or high is not None)
    return "clamp", dict(x=x, min=low, max=high)


def cast(x, *, to, saturate=1):
    dtype = helper.tensor_dtype_to_np_dtype(to).name
    require(not (saturate and "float8" in dtype))
    return "cast", dict(x=x, dtype=dtype)


def linear_map(op):
    def call(x, scale, zero_point, *, axis=1):
        require(zero_point.dtype.name in ("int8", "uint8") and scale.dtype == np.float32)
        return op, dict(x=x, scale=scale, zero_point=zero_point, dim=axis if scale.ndim else None)

    return call


def gemm(a, b, c=None, *, transA=0, transB=0):
    x, weight = a.T if transA else a, b if transB else b.T
    require(c is None or c.ndim < 2 or len(c) == 1)
    bias = None if c is None else np.broadcast_to(c.ravel(), len(weight))
    return "linear", dict(x=x, weight=weight, bias=bias)


def window(x, pads, strides, **more):
    rank = x.ndim - 2
    pads = pads or [0] * 2 * rank
    require(pads[:rank] == pads[rank:])
    return dict(x=x, padding=pads[:rank], stride=strides or [1] * rank, **more)


def conv(x, w, b=None, *, kernel_shape=None, pads=None, strides=None, dilations=None, group=1):
    dilation = dilations or [1] * (x.ndim - 2)
    return "conv", window(x, pads, strides, weight=w, bias=b, dilation=dilation, groups=group)


def conv_transpose(x, w, *, output_padding=None, pads=None, strides=None, dilations=None, group=1):
    _, args = conv(x, w, pads=pads, strides=strides, dilations=dilations, group=group)
    return "conv_transpose", dict(args, output_padding=output_padding or [0] * (x.ndim - 2))


def pool(x, kernel, pads, strides, ceil_mode, **more):
    require(x.dtype.kind == "f" and all(2 * p <= k for p, k in zip(pads or [], kernel)))
    return window(x, pads, strides, kernel=kernel, ceil_mode=bool(ceil_mode), **more)


def max_pool(x, *, kernel_shape, pads=None, strides=None, dilations=None, ceil_mode=0):
    dilation = dilations or [1] * len(kernel_shape)
    return "max_pool", pool(x, kernel_shape, pads, strides, ceil_mode, dilation=dilation)


def avg_pool(x, *, kernel_shape, pads=None, strides=None, ceil_mode=0, count_include_pad=0):
    counted = bool(count_include_pad)
    return "avg_pool", pool(x, kernel_shape, pads, strides, ceil_mode, count_include_pad=counted)


def attention(q, k, v, mask=None, *, is_causal=0, scale=None):
    require(q.ndim == 4 and (mask is None or not is_causal))
    return "attention", dict(
        query=q, key=k, value=v, mask=mask, causal=bool(is_causal), scale=scale
    )


def layer_norm(x, weight, bias=None, *, axis=-1, epsilon=1e-5):
    axes = x.ndim - axis % x.ndim
    return "layer_norm", dict(x=x, axes=axes, weight=weight, bias=bias, eps=epsilon)


def rms_norm(x, weight, *, axis=-1, epsilon=1e-5):
    return "rms_norm", dict(x=x, axes=x.ndim - axis % x.ndim, weight=weight, eps=epsilon)


def group_norm(x, weight, bias, *, num_groups=None, epsilon=1e-5):
    groups = num_groups or x.shape[1]  # InstanceNormalization has one for each channel.
    return "group_norm", dict(x=x, groups=groups, weight=weight, bias=bias, eps=epsilon)


def batch_norm(x, weight, bias, mean, var, *, epsilon=1e-5):
    return "batch_norm", dict(x=x, mean=mean, variance=var, weight=weight, bias=bias, eps=epsilon)


def reduction(op):
    def call(x, axes=None, *, keepdims=1):
        dims = None if axes is None or axes.size == 0 else axes.tolist()
        require(x.size > 0 or op == "reduce_sum")
        return op, dict(x=x, dims=dims, keepdim=bool(keepdims), dtype=None)

    return call


def logsumexp(x, axes=None, *, keepdims=1):
    require(axes is not None and axes.size == 1)
    return "logsumexp", dict(x=x, dim=axes.item(), keepdim=bool(keepdims))


def lookup(op):
    def call(x, index, *, axis=0):
        require(op == "gather" or index.ndim == 1)
        return op, dict(x=x, dim=axis, index=index.astype(np.int64) % x.shape[axis])

    return call


def scatter(x, index, source, *, axis=0, reduction="none"):
    require(reduction == "add")
    return "scatter_add", dict(x=x, dim=axis, index=index, source=source)


def slice_of(x, starts, ends, axes, steps):
    require(axes.size == 1 and steps.item() > 0)
    bounds = dict(start=starts.item(), stop=ends.item(), step=steps.item())
    return "slice", dict(x=x, dim=axes.item(), **bounds)


def transpose(x, *, perm=None):
    return "permute", dict(x=x, dims=perm or list(range(x.ndim))[::-1])


def reshape(x, shape, *, allowzero=0):
    extents = [n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape.tolist())]
    return "reshape", dict(x=x, shape=extents)


def pad(x, pads, value=0, *, mode="constant"):
    require(mode == "constant")
    before, after = pads.reshape(2, -1).tolist()
    return "pad", dict(x=x, before=before, after=after, mode=mode, value=float(value))


def place_of_extreme(op):
    return lambda x, *, axis=0, keepdims=1: (op, dict(x=x, dim=axis, keepdim=bool(keepdims)))


def topk(x, k, *, axis=-1, largest=1, sorted=1):
    return "topk", dict(x=x, k=k.item(), dim=axis, largest=bool(largest))


TRANSLATIONS = {
    **{op_type: unary(op) for op, op_type in UNARY.items()},
    **{op_type: binary(op) for op, op_type in BINARY.items()},
    **{name: binary(f"bitwise_{name.lower()}") for name in ["And", "Or", "Xor"]},
    **{f"Bitwise{name}": binary(f"bitwise_{name.lower()}") for name in ["And", "Or", "Xor"]},
    **{f"Reduce{name.title()}": reduction(f"reduce_{name}") for name in ["sum", "mean"]},
    **{f"Reduce{name.title()}": reduction(f"reduce_{name}") for name in ["min", "max"]},
    "Not": unary("bitwise_not"),
    "BitwiseNot": unary("bitwise_not"),
    "BitShift": lambda a, b, *, direction: (f"shift_{direction.lower()}", dict(a=a, b=b)),
    "Swish": swish,
    "Gelu": lambda x, *, approximate="none": ("gelu", dict(x=x, approximate=approximate)),
    "Elu": lambda x, *, alpha=1.0: ("elu", dict(x=x, alpha=alpha)),
    "PRelu": lambda x, slope: ("prelu", dict(x=x, slope=slope)),
    "LeakyRelu": lambda x, *, alpha=0.01: ("prelu", dict(x=x, slope=np.array(alpha, x.dtype))),
    "Mod": mod,
    "Where": lambda condition, a, b: ("where", dict(condition=condition, a=a, b=b)),
    "Clip": clip,
    "Cast": cast,
    "QuantizeLinear": linear_map("quantize"),
    "DequantizeLinear": linear_map("dequantize"),
    "MatMul": binary("matmul"),
    "Gemm": gemm,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "Attention": attention,
    "Softmax": along_axis("softmax"),
    "LogSoftmax": along_axis("log_softmax"),
    "ReduceLogSumExp": logsumexp,
    "LayerNormalization": layer_norm,
    "RMSNormalization": rms_norm,
    "GroupNormalization": group_norm,
    "InstanceNormalization": group_norm,
    "BatchNormalization": batch_norm,
    "MaxPool": max_pool,
    "AveragePool": avg_pool,
    "GatherElements": lookup("gather"),
    "Gather": lookup("index_select"),
    "ScatterElements": scatter,
    "NonZero": unary("nonzero"),
    "Concat": lambda a, b, c=None, *, axis: ("concat", dict(a=a, b=b, c=c, dim=axis)),
    "Slice": slice_of,
    "Transpose": transpose,
    "Reshape": reshape,
    "Pad": pad,
    "ArgMax": place_of_extreme("argmax"),
    "ArgMin": place_of_extreme("argmin"),
    "TopK": topk,
    "CumSum": lambda x, axis: ("cumsum", dict(x=x, dim=axis.item())),
}


def call_of(node, inputs):
    """The op and its arguments. `inputs` holds the node's by name."""
    require(node.op_type in TRANSLATIONS)
    translate = TRANSLATIONS[node.op_type]
    values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    attributes = {k: v.decode() if isinstance(v, bytes) else v for k, v in values.items()}
    try:
        bound = inspect.signature(translate).bind(*map(inputs.get, node.input), **attributes)
    except TypeError as error:
        raise NoCounterpart from error
    return translate(*bound.args, **bound.kwargs)


def results_of(op, outputs):
    """The node's outputs, as that op gives them."""
    if op == "nonzero":
        return [outputs[0].T]
    if op == "cumsum" and outputs[0].dtype.kind == "i":
        return [outputs[0].astype(np.int64)]
    return outputs if op == "topk" else outputs[:1]
