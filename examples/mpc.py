"""Control the simulated conic tank by model predictive control, with SciPy.

    python examples/mpc.py [tank.esn]

At each row it plans the next inflows, applies the first, and plans again.
"""

import numpy as np
from scipy.optimize import lsq_linear
from tank_loop import (
    FIRST_INFLOW,
    HIGHEST,
    LOWEST,
    SET_POINTS,
    close_loop,
    tank_model,
    tracking_error,
)

HORIZON = 30  # rows
MOVE_COST = 0.01  # a change of 1 cm³/s in the inflow costs as much as this many cm of error
ITERATIONS = 2  # for each move; the last plan is a close start, and the next move goes on
CHANGES = np.eye(HORIZON) - np.eye(HORIZON, k=-1)


class MPC:
    """The model runs beside the tank. How far it is off now, it is taken to stay off.

    Args:
        preview: Whether the coming set points are known, as they are in a recipe.
    """

    def __init__(self, model, *, preview=True):
        self.model, self.preview = model, preview
        self.plan = np.full(HORIZON, FIRST_INFLOW)
        self.run = model.simulate(self.plan)  # at rest

    def __call__(self, row, level):
        model, state, last = self.model, self.run.state, self.plan[0]
        rows = row + np.arange(HORIZON) if self.preview else row
        wanted = SET_POINTS.take(rows, mode="clip") - (level - self.run.outputs.flat[-1])

        plan = np.append(self.plan[1:], self.plan[-1])
        for _ in range(ITERATIONS):  # Gauss-Newton: least squares on the plan's linear model
            errors = model.simulate(plan, state=state).outputs.ravel() - wanted
            slopes = model.jacobian(plan, state=state)[:, 0, :, 0]
            residuals = np.append(errors, MOVE_COST * np.diff(plan, prepend=last))
            derivatives = np.vstack([slopes, MOVE_COST * CHANGES])
            room = LOWEST - plan, HIGHEST - plan
            plan = plan + lsq_linear(derivatives, -residuals, room, method="bvls").x
        self.plan = plan
        self.run = model.simulate(self.plan[:1], state=state)
        return self.plan[0]


if __name__ == "__main__":
    model = tank_model()
    for preview, words in ((True, "knowing the coming set points"), (False, "without them")):
        error = tracking_error(close_loop(MPC(model, preview=preview)))
        print(f"RMS tracking error, {words}: {error:.3f} cm")
