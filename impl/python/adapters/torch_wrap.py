"""The `wrap` option: hands each op to the user's compiler, and lets none run eagerly instead."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import traceback
from typing import Any

import torch
import torch._dynamo
from torch_runner import Function, Op, signature_of
from user_code import module_named

# How many wrapped modules are kept, since wrapping may compile.
MAX_WRAPPED = 256
# Under these, torch.compile and torch.jit hand the module back as it is.
OFF_SWITCHES = {"TORCHDYNAMO_DISABLE": ["1"], "PYTORCH_JIT": ["0", "false"]}


class EagerFallback(NotImplementedError):
    pass


def function_named(name: str) -> Function:
    source, _, attribute = name.rpartition(":")
    if not source or not attribute:
        raise ValueError(f"wrap must be module:function or file.py:function, not '{name}'")
    scope = vars(module_named(source))
    if not callable(scope.get(attribute)):
        raise ValueError(f"{source} has no function named '{attribute}'")
    return scope[attribute]


def keep_dynamo_compiling() -> None:
    config = torch._dynamo.config
    config.suppress_errors = False
    config.cache_size_limit = sys.maxsize
    if hasattr(config, "accumulated_cache_size_limit"):  # Not in torch 2.0.
        config.accumulated_cache_size_limit = sys.maxsize


def is_under_torch_compile() -> bool:
    # Dynamo also wraps the calls that it must leave alone, but with no callback.
    return any(
        frame.f_globals is vars(torch._dynamo.eval_frame)
        and frame.f_locals.get("callback") is not None
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )


def without_fallback(function: Function, has_inputs: bool) -> Function:
    """`function`, but unsupported where it would run eagerly behind the wrap's back."""
    # Inputs lead an op to wherever the wrap puts them. Without any, only a tracer can reach it.
    is_reached = has_inputs

    @torch._dynamo.disable
    def refuse_fallback() -> None:
        nonlocal is_reached
        if is_under_torch_compile():
            raise EagerFallback(
                "torch.compile left the op to run eagerly; TORCH_LOGS=dynamo shows why"
            )
        is_reached |= torch.jit.is_tracing() or torch._C._len_torch_dispatch_stack() > 0
        if not is_reached:
            raise NotImplementedError("the op has no input, and `wrap` did not trace it")

    def whole(**arguments: Any) -> Any:
        if not torch._dynamo.is_compiling():
            refuse_fallback()
        return function(**arguments)

    # Dynamo may inline this frame but not start at it, so a graph break anywhere in the op makes
    # all of it eager, which the test above sees.
    torch._dynamo.eval_frame.skip_code(whole.__code__)
    # Compiled by itself, this would say yes to an eager caller.
    torch._dynamo.eval_frame.skip_code(torch._dynamo.is_compiling.__code__)
    return whole


def call_wrapped(module: Function, *tensors: torch.Tensor) -> Any:
    try:
        return module(*tensors)
    except EagerFallback:
        # Dynamo gives up on a frame for good, and all ops share their first frames.
        torch._dynamo.reset()
        torch._dynamo.eval_frame.reset_code(Op.forward.__code__)
        raise


class Wrap:
    def __init__(self, name: str) -> None:
        for variable, values in OFF_SWITCHES.items():
            if os.environ.get(variable, "").lower() in values:
                raise ValueError(f"{variable} turns off a compiler that `wrap` may use; unset it")
        keep_dynamo_compiling()
        self._wrap = function_named(name)
        self._wrapped: dict[str, Function] = {}

    def module(
        self,
        function: Function,
        tensors: dict[str, torch.Tensor],
        attributes: dict[str, Any],
        constants: dict[str, torch.Tensor],
    ) -> Function:
        signature = signature_of(function, tensors, attributes)
        if signature not in self._wrapped:
            if len(self._wrapped) == MAX_WRAPPED:
                del self._wrapped[next(iter(self._wrapped))]
            whole = without_fallback(function, bool(tensors))
            module = Op(whole, list(tensors), attributes, constants)
            traces = "example_inputs" in inspect.signature(self._wrap).parameters
            examples = {"example_inputs": tuple(tensors.values())} if traces else {}
            self._wrapped[signature] = self._wrap(module, **examples)
        return functools.partial(call_wrapped, self._wrapped[signature])
