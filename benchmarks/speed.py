"""Speed beside the peer libraries, in one run. Needs the `bench` extra and a quiet machine.

    python benchmarks/speed.py [networks] [states] [studies] [simulate] [startup]
                               [interfaces] [peak] [training] [cores] [release]

Everything but the studies and the commands runs on one thread, ours and the peers' alike.
"""

import argparse
import importlib
import os

PARTS = (
    "networks",
    "states",
    "simulate",
    "peak",
    "training",
    "studies",
    "startup",
    "interfaces",
    "cores",
    "release",
)

if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    for part in parser.parse_args().parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        importlib.import_module(f"timing.{part}").main()
