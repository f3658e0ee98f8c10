"""How the time loops are compiled."""

import numba

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")

# For what only compiled code calls. It is cached as a part of its callers.
inner = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
inlined = numba.njit(
    error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
)
