"""Train one network from several starts with jax-sysid. `training.py` runs this in its own Python.

Reads the rows and the starts from an .npz file, and prints a line of JSON for each start.
"""

import json
import sys
import time
from contextlib import redirect_stdout

import jax.numpy as jnp
import numpy as np
from jax_sysid.models import Model


def fit(u, y, P, M, state, evaluations=None):
    """The fitted model, and the CPU seconds that it took. Every fit compiles anew."""
    n = len(state)

    def signals(s, u, P):
        v = jnp.concatenate([s, u, jnp.ones(1)])
        return jnp.concatenate([v, jnp.tanh(P @ v)])

    model = Model(
        n,
        y.shape[1],
        u.shape[1],
        state_fcn=lambda s, u, weights: weights[1][:n] @ signals(s, u, weights[0]),
        output_fcn=lambda s, u, weights: weights[1][n:] @ signals(s, u, weights[0]),
    )
    model.init(params=[P, M], x0=state)
    model.loss(rho_x0=0.0, rho_th=0.0)  # its default penalty would stop it at a far larger error
    model.optimization(lbfgs_epochs=evaluations, iprint=-1)
    began = time.process_time()
    with redirect_stdout(sys.stderr):
        model.fit(y, u)
    return model, time.process_time() - began


if __name__ == "__main__":
    given = np.load(sys.argv[1])
    u, y, starts = (
        given["u"],
        given["y"],
        list(zip(given["P"], given["M"], given["s"], strict=True)),
    )
    for _ in range(2):  # the first also starts JAX
        _, compiling = fit(u, y, *starts[0], evaluations=1)
    for start in starts:
        model, seconds = fit(u, y, *start)
        result = {
            "seconds": seconds - compiling,
            "compiling": compiling,
            "mse": float(model.Jopt),
            "weights": np.concatenate([np.ravel(w) for w in (*model.params, model.x0)]).tolist(),
        }
        print(json.dumps(result), flush=True)
