"""Where the benchmark finds and keeps things."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
ROOT = SOURCE.parent.parent


def from_environment(name, default):
    return Path(os.environ.get(name) or ROOT / default).resolve()


BIN = from_environment("HMM_BIN", "build/bin")
CACHE = from_environment("HMM_BENCH_DIR", "build/bench")
PEERS = from_environment("HMM_PEERS", "build/peers")
DATA = from_environment("HMM_DATA", "../shared/data")


class Failure(Exception):
    """Something that a job needs went wrong. The other jobs go on."""


@cache
def build_helper(name):
    """The path of a helper or C++ driver, compiled if it is out of date."""
    target = CACHE / "bin" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    make = ["make", "-s", "-C", SOURCE, f"OUT={target.parent}", f"PEERS={PEERS}", target]
    if subprocess.run(make, stdout=sys.stderr, env={"PATH": os.environ["PATH"]}, check=False).returncode:
        raise Failure(f"cannot build {name}")
    return target
