"""Runs a command, and reports its best time and its peak memory."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from paths import BIN, Failure, build_helper

# Commands are repeated until they have run for at least the first, and no
# repeat starts after the second.
MIN_SECONDS, MAX_SECONDS = 0.3, 5


@dataclass
class Command:
    words: list
    piped: os.PathLike = None  # a file to send through a pipe to stdin
    environment: dict = field(default_factory=dict)


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: Path
    messages: str


def as_word(word):
    return os.fspath(word) if isinstance(word, os.PathLike) else str(word)


def make_environment(command):
    # Settings that tie OpenBLAS to an older CPU would slow the peers.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return {**environment, "PATH": f"{BIN}:{os.environ['PATH']}", **command.environment}


def run_once(command, output):
    report = output.with_suffix(".time")
    words = [build_helper("measure"), report, *map(as_word, command.words)]
    feeder = command.piped and subprocess.Popen(["cat", command.piped], stdout=subprocess.PIPE)
    with output.open("w") as file:
        stdin = feeder.stdout if feeder else subprocess.DEVNULL
        done = subprocess.run(
            words, stdin=stdin, stdout=file, stderr=subprocess.PIPE, env=make_environment(command), check=False
        )
    if feeder:
        feeder.stdout.close()
        feeder.wait()
    messages = done.stderr.decode(errors="replace").strip()
    if done.returncode:
        raise Failure(messages.rpartition("\n")[2] or f"exit status {done.returncode}")
    seconds, kilobytes = report.read_text().split()
    return Run(float(seconds), int(kilobytes) * 1024 / 1e6, output, messages)


def best_run(command, output, repeats):
    runs, spent = [], 0
    while spent < MIN_SECONDS or (len(runs) < repeats and spent < MAX_SECONDS):
        runs.append(run_once(command, output))
        spent += runs[-1].seconds
    return min(runs, key=lambda run: run.seconds)
