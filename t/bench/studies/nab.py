#!/usr/bin/env python3
"""The Numenta Anomaly Benchmark: the score of hmm-monitor, and nightly retraining.

usage: nab.py [score | retrain]
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

DATA = Path(os.environ["HMM_DATA"]) / "nab"
ROWS_PER_NIGHT = 288
MAX_NIGHTS = 14
TRAIN = ["hmm-bw", "-q", "-j", "1", "-f", "value"]


def run_program(command: list[str], lines: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input="".join(lines), capture_output=True, text=True, check=False)


def score_alarms(directory: Path) -> None:
    """Train on the first 15% of each series, at most 750 rows, and monitor all rows with the defaults."""
    model = str(directory / "model")
    for series in sorted(DATA.glob("*.csv")):
        lines = series.read_text().splitlines(keepends=True)
        training_count = min(int(0.15 * (len(lines) - 1)), 750)
        run_program([*TRAIN, "-k", "1:6", "-o", model], lines[: training_count + 1]).check_returncode()
        run_program(["hmm-monitor", "-m", model, "-o", str(directory / series.name)], lines).check_returncode()
    subprocess.run([sys.executable, str(DATA / "score-alarms"), str(directory)], check=True)


def score_night(model: str, night: list[str]) -> float:
    """Return the log-likelihood per row, or -inf if the model rejects a row."""
    result = run_program(["hmm-forward", "-m", model], night)
    return float(result.stdout.split()[-1]) / (len(night) - 1) if result.returncode == 0 else -math.inf


def compare_retraining(directory: Path) -> None:
    """Print, for each way to retrain, its failures and its gain over a fresh fit on the following night."""
    variants = {"default": [], "--prior-weight 288": ["--prior-weight", str(ROWS_PER_NIGHT)]}
    gains: dict[str, list[float]] = {name: [] for name in variants}
    failure_counts = dict.fromkeys(variants, 0)
    fresh = str(directory / "fresh")
    for series in sorted(DATA.glob("*.csv")):
        header, *rows = series.read_text().splitlines(keepends=True)
        starts = range(0, min(len(rows) - ROWS_PER_NIGHT + 1, MAX_NIGHTS * ROWS_PER_NIGHT), ROWS_PER_NIGHT)
        nights = [[header, *rows[start : start + ROWS_PER_NIGHT]] for start in starts]
        for index, night in enumerate(nights[:-1]):
            run_program([*TRAIN, "-e", "gaussian", "-k", "3", "-o", fresh], night).check_returncode()
            baseline = score_night(fresh, nights[index + 1])
            for name, options in variants.items():
                model = directory / name.replace(" ", "")
                if index == 0:
                    model.write_text(Path(fresh).read_text())
                    continue
                result = run_program([*TRAIN, "--strict", "-m", str(model), "-o", str(model), *options], night)
                if result.returncode:
                    failure_counts[name] += 1
                    print(series.name, index, name, result.stderr, end="")
                gains[name].append(score_night(str(model), nights[index + 1]) - baseline)
    for name, values in gains.items():
        clipped_mean = statistics.mean(max(-10, min(value, 10)) for value in values)
        print(
            f"{name}: {failure_counts[name]} of {len(values)} nights failed; gain in nats per row: mean "
            f"{statistics.mean(values):.3g}, mean within ±10 {clipped_mean:.3f}, median {statistics.median(values):.3f}"
        )


def main(studies: list[str]) -> None:
    for study in studies:
        with tempfile.TemporaryDirectory() as directory:
            {"score": score_alarms, "retrain": compare_retraining}[study](Path(directory))


if __name__ == "__main__":
    main(sys.argv[1:] or ["score", "retrain"])
