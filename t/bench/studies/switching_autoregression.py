#!/usr/bin/env python3
"""Compares default fits of a three-state switching AR(2) with those of statsmodels.

Both fit the intercept form with a variance for each state and a stationary start, so the log-likelihoods are
comparable. Times are CPU seconds of the whole process.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

STATES = {"a": (0.0, 0.5, 0.2, 1.0), "b": (2.0, 0.9, -0.3, 0.5), "c": (-1.0, -0.3, 0.4, 3.0)}

PEER = """
import sys
import numpy as np
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression
y = np.loadtxt(sys.argv[1], skiprows=1, usecols=1)
lags = np.column_stack([y[1:-1], y[:-2]])
print(MarkovRegression(y[2:], k_regimes=3, exog=lags, switching_variance=True).fit().llf)
"""


def format_model() -> str:
    records = ["model 1", "column y gaussian", "order 2"]
    for state, (intercept, first_lag, second_lag, variance) in STATES.items():
        records += [f"start {state} 1/3", f"mean {state} 1 {intercept}", f"var {state} 1 {variance}"]
        records += [f"coefficient {state} y y[-1] {first_lag}", f"coefficient {state} y y[-2] {second_lag}"]
        records += [f"trans {state} {other} {0.96 if other == state else 0.02}" for other in STATES]
    return "\n".join([*records, "end", ""])


def time_command(command: list[str]) -> tuple[float, str]:
    """Returns the CPU seconds and the output of a command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20000)
    row_count = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as directory:
        table = str(Path(directory) / "table.tsv")
        subprocess.run(["hmm-sample", "-n", str(row_count), "-o", table], input=format_model(), text=True, check=True)
        own_seconds, model = time_command(["hmm-bw", "-q", "-k", "3", "--order", "2", "--start", "stationary", table])
        peer_seconds, peer_loglik = time_command([sys.executable, "-c", PEER, table])
    own_loglik = next(line.split("\t")[2] for line in model.splitlines() if line.startswith("info\tloglik"))
    print("program\tcpu_seconds\tloglik")
    print(f"hmm-bw\t{own_seconds:.3f}\t{float(own_loglik):.4f}")
    print(f"statsmodels\t{peer_seconds:.3f}\t{float(peer_loglik):.4f}")


if __name__ == "__main__":
    main()
