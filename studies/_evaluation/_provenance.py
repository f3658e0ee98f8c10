"""Recognising the data that a model learned from, without keeping any of it."""

import hashlib

import numpy as np

from processes import Batch


def batch_fingerprint(batch: Batch) -> str:
    table = np.nan_to_num(np.hstack([batch.inputs, batch.outputs]), nan=np.inf)
    return hashlib.sha256(table.tobytes()).hexdigest()[:16]
