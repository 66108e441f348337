"""A Python backend as the release took one. Its maximum drops NaN."""

import numpy as np


class Backend:
    dtypes = ("float32",)

    def reduce_min(self, x, dims, keepdim, dtype):
        return self.reduce(np.minimum, x, dims, keepdim)

    def reduce_max(self, x, dims, keepdim, dtype):
        return self.reduce(np.fmax, x, dims, keepdim)

    def reduce(self, function, x, dims, keepdim):
        axis = None if dims is None or x.ndim == 0 else tuple(dims)
        return np.asarray(function.reduce(x, axis=axis, keepdims=keepdim))
