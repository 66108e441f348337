"""Stands in for PopTorch on a machine with one IPU. It computes on the CPU, under the SDK's rules.

Where the SDK changes data or computes on the host in silence, so does this, and the gate sees the
wrong result. STAND_IN_IPUS=0 takes the IPU away, STAND_IN_LACKS names an op that does not compile,
and STAND_IN_FAULT one whose results are 1 too high.
"""

import os
import sys

import numpy as np
import torch

assert sys.version_info[:2] == (3, 8) and torch.__version__.startswith("2.0.1")
__version__ = "stand-in"

MAX_LOADED = 256
NARROWED = {torch.int64: torch.int32, torch.float64: torch.float32, torch.bfloat16: torch.float32}
QUERIES = {"__get__", "dim", "size", "numel"}
LOWERED = {
    *("any", "all", "sum", "mean", "nansum", "count_nonzero", "amin", "amax", "unsqueeze"),
    *("new_empty", "empty_like", "uniform_", "spline_basis", "spline_weighting", "spline_conv"),
}
SUMS = {"sum", "nansum", "mean"}
loaded = []
compilations = 0


class Error(Exception):
    pass


class Options:
    def __init__(self):
        self.use_model = os.environ.get("POPTORCH_IPU_MODEL") == "1"

    def useIpuModel(self, use_model):
        self.use_model = use_model

    def showCompilationProgressBar(self, show):
        pass


def ipuHardwareIsAvailable():
    return os.environ.get("STAND_IN_IPUS") != "0" and os.environ.get("POPTORCH_IPU_MODEL") != "1"


def to_ipu(tensor):
    if tensor.numel() == 0:
        raise Error(f"Zero-sized tensors are unsupported (Got shape {list(tensor.shape)})")
    return tensor.to(NARROWED.get(tensor.dtype, tensor.dtype)).contiguous().as_subclass(IpuTensor)


def summed(function):
    """PopLibs keeps the partial sums of float16 in float32."""

    def widely(x, dims, keepdim, dtype=None):
        if (dtype or x.dtype) != torch.float16:
            return function(x, dims, keepdim, dtype=dtype)
        return function(x.half().float(), dims, keepdim).half()

    return widely


class IpuTensor(torch.Tensor):
    device = torch.device("ipu:0")
    # Only the device's own generator follows the executable's seed.
    generator = None

    def uniform_(self, low, high):
        draws = IpuTensor.generator.uniform(low, high, self.shape)
        with np.errstate(over="ignore"):
            return to_ipu(torch.tensor(draws).to(self.dtype))

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        name = function.__name__
        if name not in QUERIES | LOWERED or name == os.environ.get("STAND_IN_LACKS"):
            raise Error(f"Unsupported ops found in compiled model: [aten::{name}]")
        with torch._C.DisableTorchFunctionSubclass():
            out = (summed(function) if name in SUMS else function)(*args, **(kwargs or {}))
            if name in QUERIES:
                return out
            if name == os.environ.get("STAND_IN_FAULT"):
                out = out + 1
            return tuple(map(to_ipu, out)) if isinstance(out, tuple) else to_ipu(out)


def to_host(tensor):
    with torch._C.DisableTorchFunctionSubclass():
        return tensor.as_subclass(torch.Tensor).clone()


def forms_of(tensors):
    return [(tensor.dtype, tensor.shape) for tensor in tensors]


class PoplarExecutor:
    def __init__(self, model, options):
        self._model, self._options = model, options
        self._forms = None
        self._is_attached = False
        self._generator = np.random.default_rng()

    def compile(self, *tensors):
        global compilations
        if len(loaded) == MAX_LOADED:
            raise Error("Too many executables are loaded")
        self._run(tensors)
        self._attach()
        self._forms = forms_of(tensors)
        loaded.append(self)
        compilations += 1

    def __call__(self, *tensors):
        if self._forms is None:
            self.compile(*tensors)
        if forms_of(tensors) != self._forms:
            raise Error("The inputs are not those that the model was compiled for")
        if not self._is_attached:
            self._attach()
        return self._run(tensors)

    def _seed(self, state):
        if self._forms is None:
            raise Error("Model has not been compiled or has been destroyed.")
        # The simulator's generator ignores its seed.
        self._generator = np.random.default_rng(0 if self._options.use_model else state[0])

    rng_state = property(fset=_seed)

    def isAttachedToDevice(self):
        return self._is_attached

    def detachFromDevice(self):
        if not self._is_attached:
            raise Error("Device is not attached")
        self._is_attached = False

    def destroy(self):
        loaded.remove(self)
        self._forms, self._is_attached = None, False

    def _attach(self):
        is_free = ipuHardwareIsAvailable() and not any(other._is_attached for other in loaded)
        if not (is_free or self._options.use_model):
            raise Error("Failed to acquire 1 IPU(s)")
        self._is_attached = True

    def _run(self, tensors):
        IpuTensor.generator = self._generator
        return tuple(map(to_host, self._model(*map(to_ipu, tensors))))


def inferenceModel(model, options=None):
    return PoplarExecutor(model, options or Options())
