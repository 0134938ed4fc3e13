"""The suite's two sizes, and its seed."""

import os

FULL = os.environ.get("BERTH_FAULTS") == "full"
SEED = int(os.environ.get("BERTH_FAULTS_SEED", 1))


def sized(short, full):
    return full if FULL else short
