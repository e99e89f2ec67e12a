#!/usr/bin/env python3
"""Times transition covariates, continuous time and durations.

The default compares three-state fits with those of R's depmixS4 and msm.  depmixS4 uses the covariate of the
row before a step, so it gets a shifted column.  msm has no search, so it starts from the true means and from equal
intensities.  With --large, each program is timed on a million rows instead.  Times are CPU seconds of the whole
process.
"""

import argparse
import os
import random
import resource
import subprocess
import tempfile
from pathlib import Path

MEANS = {"a": 0.0, "b": 2.5, "c": 5.0}
OPTIONS = {
    "covariate": ["--transition-covariates", "z"],
    "time": ["--time", "t"],
    "duration": ["--duration", "poisson"],
}
PEERS = {
    "covariate": (
        "depmixS4",
        """library(depmixS4); d <- read.delim(commandArgs(TRUE)[1]); d$z <- c(d$z[-1], 0); set.seed(1)
        fitted <- fit(depmix(y ~ 1, data = d, nstates = 3, transition = ~z), verbose = FALSE)
        cat("\\n", sprintf("%.4f", logLik(fitted)))""",
    ),
    "time": (
        "msm",
        """library(msm); d <- read.delim(commandArgs(TRUE)[1]); q <- matrix(0.1, 3, 3); diag(q) <- 0
        fitted <- msm(y ~ t, subject = seq, data = d, qmatrix = q, initprobs = rep(1 / 3, 3), est.initprobs = TRUE,
                      hmodel = list(hmmNorm(0, 1), hmmNorm(2.5, 1), hmmNorm(5, 1)))
        cat("\\n", sprintf("%.4f", -fitted$minus2loglik / 2))""",
    ),
}


def format_model(kind: str) -> str:
    records = ["model 1", "column y gaussian", *(["time t"] if kind == "time" else [])]
    for index, (state, mean) in enumerate(MEANS.items()):
        records += [f"start {state} 1/3", f"mean {state} 1 {mean}", f"var {state} 1 1"]
        for rank, other in enumerate(name for name in MEANS if name != state):
            if kind == "covariate":
                records += [f"trans {state} {other} 0.05", f"trans-coefficient {state} {other} z {1 - 1.5 * rank}"]
            elif kind == "time":
                records.append(f"intensity {state} {other} {0.03 * (1 + index + rank)}")
            else:
                records.append(f"trans {state} {other} 0.5")
        if kind != "time":
            own = f"trans {state} {state} 0.9" if kind == "covariate" else f"duration {state} poisson {5 + 5 * index}"
            records.append(own)
    return "\n".join([*records, "end", ""])


def write_template(path: Path, row_count: int) -> None:
    """Writes one sequence, in which every covariate and every interval is distinct."""
    generator = random.Random(1)
    time = 0.0
    with path.open("w") as file:
        file.write("z\tt\n")
        for _ in range(row_count):
            time += generator.expovariate(1)
            file.write(f"{generator.gauss(0, 1):.6f}\t{time:.6f}\n")


def time_command(command: list[str]) -> tuple[float, str]:
    """Returns the CPU seconds and the output of a command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def time_filters(kind: str, model: str, table: str) -> None:
    for job in ["hmm-forward", "hmm-viterbi --bare", "hmm-posterior --bare", "hmm-bw -q -t 0 -i 10"]:
        print(f"{kind}\t{job}\t{time_command([*job.split(), '-m', model, table])[0]:.3f}\tNA", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    print("kind\tprogram\tcpu_seconds\tloglik")
    with tempfile.TemporaryDirectory() as directory:
        template, model, table = (str(Path(directory) / name) for name in ["template", "model", "table"])
        write_template(Path(template), 1000000 if arguments.large else 20000)
        for kind, options in OPTIONS.items():
            Path(model).write_text(format_model(kind))
            subprocess.run(["hmm-sample", "-m", model, "--template", template, "-o", table], check=True)
            seconds, fit = time_command(["hmm-bw", "-q", "-k", "3", "-f", "y", "--start", "free", *options, table])
            loglik = next(line.split("\t")[2] for line in fit.splitlines() if line.startswith("info\tloglik"))
            print(f"{kind}\thmm-bw -k 3\t{seconds:.3f}\t{float(loglik):.4f}", flush=True)
            if arguments.large:
                time_filters(kind, model, table)
            elif kind in PEERS and not arguments.no_peers:
                name, script = PEERS[kind]
                rscript = str(Path(os.environ["HMM_PEERS"]) / "bin" / "Rscript")
                script_path = Path(directory) / "peer.R"
                script_path.write_text(script)
                seconds, output = time_command([rscript, str(script_path), table])
                print(f"{kind}\t{name}\t{seconds:.3f}\t{output.split()[-1]}", flush=True)


if __name__ == "__main__":
    main()
