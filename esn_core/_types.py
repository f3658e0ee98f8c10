"""Array types shared by the package."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]

STABLE = -1  # in place of the row at which a run diverged
