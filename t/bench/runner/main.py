"""Times our programs and each installed peer on the same input, and checks that they agree.

suites:
  core      eight workloads, a to h, each with a target (the default)
  large     codebooks and mixtures with hundreds or thousands of states
  shapes    sizes drawn from the seed, from a file and through a pipe
  features  everything else, small and large, and each speech stage
  scaling   two threads against one; ten times the rows; reading speed
  speech    AN4 from WAV files to word error, against Kaldi

The name of a file in t/bench/studies, without .py, runs that study of accuracy.

Times are of the whole process, text in and text out to a file, with every core
free for it to use. MB is the peak resident size (in a pipeline, of its largest
process), MB/s is of input, and ratio is the fastest peer's time over ours.
The exit status is 1 if a program fails or answers disagree.

environment:
  HMM_BIN        our programs (build/bin)
  HMM_PEERS      what install-peers installed (build/peers)
  HMM_BENCH_DIR  generated inputs and compiled drivers (build/bench)
  HMM_DATA       the directory that holds an4 (../shared/data)
"""

import argparse
import re
import signal
import sys
import tempfile
from pathlib import Path

import report
import speech
import suites
from comparison import Comparison
from paths import CACHE

# Each suite is a list of tables: where the jobs come from, and how they are shown.
SUITES = {
    "core": [(suites.core, report.Ratios)],
    "large": [(suites.large, report.Ratios)],
    "shapes": [(suites.shapes, report.Ratios)],
    "features": [(suites.features, report.Ratios), (speech.stages, report.Report)],
    "scaling": [(suites.threads, report.Threads), (suites.growth, report.Growth), (suites.reading, report.Reading)],
    "speech": [(speech.whole, report.Ratios)],
}


def parse_options():
    parser = argparse.ArgumentParser("run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", default=["core"], help="one or more of the above, or all")
    add("-f", "--filter", metavar="REGEX", default="", help="only jobs whose names match")
    add("-l", "--list", action="store_true", help="name the jobs and run nothing")
    add("-u", "--only-us", action="store_true", help="run no peers")
    add("-w", "--within", metavar="X", type=float, help="skip peers that last took over X times the fastest")
    add("-r", "--repeats", metavar="N", type=int, default=3, help="best of N (3); more under 0.3 s, none after 5 s")
    add("-s", "--scale", metavar="X", type=float, default=1.0, help="multiply the number of rows by X")
    add("--seed", metavar="N", type=int, default=1, help="for models, tables and shapes (1)")
    add("--avx2", action="store_true", help="also time our programs with HMM_SIMD=avx2")
    add("--tsv", action="store_true", help="separate columns by tabs")
    add("-v", "--verbose", action="count", default=0, help="show every peer's time; twice, the commands too")
    options = parser.parse_intermixed_args()
    if "all" in options.suites:
        options.suites = list(SUITES)
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    if options.seed < 1 or options.scale <= 0:
        parser.error("the seed and the scale must be positive")
    return options


def select_tables(options):
    for suite in options.suites:
        for source, kind in SUITES[suite]:
            jobs = [job for job in source(options.seed, options.scale) if re.search(options.filter, job.name)]
            if jobs and source.__module__ == "speech" and not speech.AN4.is_dir():
                print(f"run: no {speech.AN4}, so no speech jobs; set HMM_DATA", file=sys.stderr)
            elif jobs:
                yield jobs, kind


def run_table(jobs, kind, options, scratch):
    """Returns whether every job ran and agreed."""
    table, succeeded = kind(options), True
    for job in jobs:
        outcome = Comparison(job, options, scratch).run()
        table.add(job, outcome)
        succeeded &= not outcome.failed
    table.close()
    return succeeded


def main():
    options = parse_options()
    tables = list(select_tables(options))
    if not tables:
        sys.exit("run: no job matches")
    if options.list:
        print(*(job.name for jobs, _ in tables for job in jobs), sep="\n")
        return 0

    CACHE.mkdir(parents=True, exist_ok=True)
    succeeded = True
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as scratch:
        for index, (jobs, kind) in enumerate(tables):
            if index:
                print()
            succeeded &= run_table(jobs, kind, options, Path(scratch))
    return 0 if succeeded else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
