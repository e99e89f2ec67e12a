#!/usr/bin/env python3
"""Measures how often a default fit reaches the best optimum.

Each problem is a table sampled from a generated model, whose shape and parameters depend on the seed.
A fit hits if its log-likelihood is within 5 nats of EM started from the generating model. For a real
table the reference is the best known log-likelihood. Times are CPU seconds: of the whole process for
these programs, and of fit() alone for one start of hmmlearn or scikit-learn, run to convergence.
"""

import argparse
import math
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fit_problems import FAMILIES, REAL_TABLES, Problem

HIT_MARGIN = 5.0


@dataclass
class Result:
    deficit: float
    seconds: float
    info: dict[str, str]


def run_trainer(arguments: list[str], table: Path) -> tuple[dict[str, str], float]:
    """Returns the model's info records with its state count, and the CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [*arguments, "-q", "-j", "1", str(table)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(f"{' '.join(command)}: {process.stderr}")
    records = [line.split("\t") for line in process.stdout.splitlines()]
    info = {record[1]: record[2] for record in records if record[0] == "info"}
    info["states"] = str(sum(record[0] == "start" for record in records))
    return info, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fit_peer(problem: Problem, table: Path, seed: int, expected: float) -> Result:
    """One default start with a high iteration limit; hmmlearn uses its faster, scaled implementation."""
    import numpy as np
    from hmmlearn import hmm
    from sklearn.mixture import GaussianMixture

    header = table.read_text().split("\n", 1)[0].split("\t")
    columns = [index for index, name in enumerate(header) if name.startswith("x")]
    rows = np.loadtxt(table, skiprows=1, usecols=columns, ndmin=2)
    options = {"n_components": problem.states, "n_iter": 1000, "implementation": "scaling", "random_state": seed}
    if problem.program == "gmm-em":
        model = GaussianMixture(problem.states, max_iter=1000, random_state=seed)
    elif problem.family == "gaussian":
        model = hmm.GaussianHMM(covariance_type="full", **options)
    else:
        model = (hmm.PoissonHMM if problem.family == "poisson" else hmm.CategoricalHMM)(**options)
        rows = rows.astype(int)
    start = time.process_time()
    try:
        model.fit(rows)
        seconds = time.process_time() - start
        loglik = model.score(rows) * (len(rows) if problem.program == "gmm-em" else 1)
    except ValueError:
        seconds, loglik = time.process_time() - start, -math.inf
    return Result(expected - loglik, seconds, {})


def run_problem(name: str, seed: int, directory: Path, options: argparse.Namespace) -> dict[str, Result]:
    problem = FAMILIES[name](Random(f"{name} {seed}"))
    model, table = directory / f"{name}-{seed}.model", directory / f"{name}-{seed}.tsv"
    model.write_text(problem.text)
    sampler = ["hmm-sample", "-m", str(model), "-n", str(problem.rows), "--seed", str(seed), "-o", str(table)]
    subprocess.run(sampler, check=True)
    reference, _ = run_trainer([problem.program, "-m", str(model), "-i", "200"], table)
    expected = float(reference["loglik"])
    results = {}
    if not options.only_peers:
        states = f"{max(problem.states - 2, 1)}:{problem.states + 2}" if options.range else str(problem.states)
        info, seconds = run_trainer([problem.program, "-k", states, *problem.options], table)
        results["ours"] = Result(expected - float(info["loglik"]), seconds, info)
        if options.range and int(info["states"]) != problem.states:
            # The true count is not identifiable if another count has a lower BIC than the reference fit.
            is_identifiable = float(info["bic"]) > float(reference["bic"]) or int(info["states"]) > problem.states
            results = {"ours": Result(math.inf, seconds, info)} if is_identifiable else {}
        elif options.range:
            results["ours"].deficit = 0
    if problem.has_peer and (options.peers or options.only_peers):
        results["peer"] = fit_peer(problem, table, seed, expected)
    for source, result in results.items() if options.verbose else ():
        runs = f"{result.info.get('agreeing_runs', '-')}/{result.info.get('runs', '-')}"
        fields = f"{problem.states} states, {problem.rows} rows: deficit {result.deficit:.1f}, runs {runs}"
        print(f"  {name} {seed} {source}, {fields}, {result.seconds:.2f} s", flush=True)
    return results


def run_real_table(name: str, seed: int) -> dict[str, Result]:
    path, arguments, expected = REAL_TABLES[name]
    table = Path(os.environ["HMM_DATA"]) / path
    info, seconds = run_trainer([*arguments.split(), "--seed", str(seed)], table)
    return {"ours": Result(expected - float(info["loglik"]), seconds, info)}


def print_summary(name: str, problems: list[dict[str, Result]], margin: float) -> None:
    line = f"{name:20}"
    for source in ("ours", "peer"):
        if results := [problem[source] for problem in problems if source in problem]:
            hit_count = sum(result.deficit <= margin for result in results)
            seconds = statistics.geometric_mean(max(result.seconds, 1e-3) for result in results)
            worst = max(result.deficit for result in results)
            line += f" {source} {hit_count:3}/{len(results):<3} worst {worst:8.2f} {seconds:6.2f} s "
    if ratios := [problem["ours"].seconds / problem["peer"].seconds for problem in problems if len(problem) == 2]:
        line += f" time ratio {statistics.geometric_mean(ratios):.3f}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("run fit_quality", description=__doc__)
    add = parser.add_argument
    add("-f", "--filter", metavar="REGEX", default="", help="only families and tables whose names match")
    add("--seed", type=int, default=1, help="the first seed (1)")
    add("-n", "--count", type=int, default=5, help="seeds for each family (5)")
    add("--peers", action="store_true", help="also run hmmlearn or scikit-learn")
    add("--only-peers", action="store_true", help="run only hmmlearn or scikit-learn")
    add("--range", action="store_true", help="fit a -k range; a hit is the true number of states")
    add("--keep", metavar="DIRECTORY", help="write the models and tables to DIRECTORY")
    add("-v", "--verbose", action="store_true", help="print each fit")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    seeds = range(options.seed, options.seed + options.count)
    generated: list[dict[str, Result]] = []
    with tempfile.TemporaryDirectory() as directory:
        for name in filter(re.compile(options.filter).search, FAMILIES):
            problems = [run_problem(name, seed, Path(options.keep or directory), options) for seed in seeds]
            print_summary(name, problems, HIT_MARGIN)
            generated += problems
    if generated:
        print_summary("all generated", generated, HIT_MARGIN)
    for name in filter(re.compile(options.filter).search, [] if options.range or options.only_peers else REAL_TABLES):
        print_summary(name, [run_real_table(name, seed) for seed in seeds], 0.01)


if __name__ == "__main__":
    main()
