"""The estimators on Dask arrays. Each chunk of rows stays on its worker, and runs the same kernels.

They use the current `Client` or, if there is none, Dask's local scheduler. NumPy queries give NumPy
arrays, and Dask queries give lazy Dask arrays.
"""

from fastcls._runtime import interrupts as _interrupts

try:
    with _interrupts.deferred():
        from fastcls.distributed._linear import LinearSVMClassifier, SoftmaxClassifier
        from fastcls.distributed._neighbors import KNeighborsClassifier
except ModuleNotFoundError as error:
    raise ImportError(
        'fastcls.distributed needs Dask. In the fastcls clone, run: pip install ".[distributed]"'
    ) from error

__all__ = ["KNeighborsClassifier", "LinearSVMClassifier", "SoftmaxClassifier"]
