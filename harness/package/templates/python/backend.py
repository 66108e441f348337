"""A backend with one op. Put your kernel in the place of NumPy's, then add a method for each op."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Backend:
    dtypes = ["float32", "float16"]

    def spline_weighting(self, x: Array, weight: Array, basis: Array, weight_index: Array) -> Array:
        """out[e,o] = the sum over s and i of basis[e,s] * x[e,i] * weight[weight_index[e,s],i,o]"""
        # The default contract wants float16 summed in float32 or wider.
        out = np.einsum("es,ei,esio->eo", basis, x, weight[weight_index], dtype=np.float32)
        return out.astype(x.dtype)
