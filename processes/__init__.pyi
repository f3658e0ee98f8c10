from ._dataset import Batch as Batch
from ._dataset import Dataset as Dataset
