#!/usr/bin/env python3
"""Measures the coverage of hmm-confint's 95% intervals, and the normality of pseudo-residuals.

Each replicate samples a table from a known model, trains from that model, and checks which intervals
contain the generating values. The residual test is Kolmogorov-Smirnov on the forecast residuals of the
model's first column, if that column is continuous.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

CHAIN = "start a 0.6; start b 0.4; trans a a 0.9; trans a b 0.1; trans b a 0.15; trans b b 0.85"


@dataclass(frozen=True)
class Scenario:
    records: str  # separated by semicolons
    trainer: str = "hmm-bw"
    row_count: int = 2000
    is_continuous: bool = True


SCENARIOS = {
    "gaussian": Scenario(
        f"column x gaussian; {CHAIN}; mean a 1 0; var a 1 1; mean b 1 2.5; var b 1 2", "hmm-bw -c diag"
    ),
    "poisson": Scenario(f"column x poisson; {CHAIN}; rate a x 3; rate b x 8", "hmm-bw --start stationary", 2000, False),
    "categorical": Scenario(
        f"column x categorical; {CHAIN}; emit a x u 0.7; emit a x v 0.2; emit a x w 0.1;"
        "emit b x u 0.1; emit b x v 0.3; emit b x w 0.6",
        row_count=5000,
        is_continuous=False,
    ),
    "full-covariance-mixture": Scenario(
        "column x gaussian; column y gaussian; start a 0.3; start b 0.7;"
        "mean a 1 0 0; cov a 1 1 0.5 0.5 1; mean b 1 3 2; cov b 1 1 -0.3 -0.3 2",
        "gmm-em",
    ),
    "gamma-with-zeros": Scenario(
        f"column x gamma; {CHAIN}; param a x mean 1; param a x sd 0.7; param a x zero 0.1;"
        "param b x mean 5; param b x sd 3; param b x zero 0.03",
        is_continuous=False,
    ),
    "student": Scenario(
        f"column x student; {CHAIN}; param a x location 0; param a x scale 1; param a x df 4;"
        "param b x location 4; param b x scale 1.5; param b x df 3"
    ),
    "vonmises": Scenario(
        f"column x vonmises; {CHAIN}; param a x mean -1; param a x kappa 2; param b x mean 1.5; param b x kappa 4"
    ),
    "autoregressive": Scenario(
        f"column x gaussian; order 1; {CHAIN}; mean a 1 0; var a 1 1; mean b 1 2; var b 1 3;"
        "coefficient a x x[-1] 0.7; coefficient b x x[-1] 0.2",
        "hmm-bw -c diag",
    ),
    "semi-markov": Scenario(
        "column x gaussian; start a 0.5; start b 0.5; trans a b 1; trans b a 1; duration a poisson 8;"
        "duration b poisson 4; mean a 1 0; var a 1 1; mean b 1 2.5; var b 1 2",
        "hmm-bw -c diag",
    ),
    "lognormal": Scenario(
        f"column x lognormal; {CHAIN}; param a x meanlog -1; param a x sdlog 0.5;"
        "param b x meanlog 0.5; param b x sdlog 0.8"
    ),
}


def run_command(command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([*command.split(), "-q", "-j", "1"], input=stdin, capture_output=True, text=True, check=False)


def get_output(command: str, stdin: str = "") -> str:
    process = run_command(command, stdin)
    if process.returncode:
        sys.exit(f"{command}: {process.stderr}")
    return process.stdout


def list_true_values(records: list[list[str]]) -> dict[str, float]:
    """Maps each parameter's name in hmm-confint's output to its generating value."""
    columns = [record[1] for record in records if record[0] == "column" and record[2] == "gaussian"]
    values: dict[str, float] = {}
    for record in records:
        if record[0] in ("mean", "cov") and len(columns) > 1:
            names = columns if record[0] == "mean" else [f"{row} {column}" for row in columns for column in columns]
            values |= {" ".join([*record[:3], name]): float(value) for name, value in zip(names, record[3:])}
        elif record[-1][-1].isdigit():
            values[" ".join(record[:-1])] = float(record[-1])
    return values


def measure_scenario(scenario: Scenario, model: Path, replicates: int, options: str) -> str:
    """Returns the cells of one output row."""
    from scipy.stats import kstest

    records = [record.split() for record in scenario.records.split(";")]
    model.write_text("\n".join(["model 1", *map(" ".join, records), "end\n"]))
    truth = list_true_values(records)
    covered: dict[str, list[bool]] = {}
    rejected = 0
    for seed in range(1, replicates + 1):
        table = get_output(f"hmm-sample -m {model} -n {scenario.row_count} --seed {seed}")
        intervals = run_command(f"hmm-confint {options}", get_output(f"{scenario.trainer} -m {model} -p", table))
        rejected += intervals.returncode != 0
        for name, _, error, lower, upper in (line.split("\t") for line in intervals.stdout.splitlines()[1:]):
            if name in truth and error != "NA":
                covered.setdefault(name, []).append(float(lower) <= truth[name] <= float(upper))
    rates = [100 * sum(flags) / len(flags) for flags in covered.values()]
    p_value = "NA"
    if scenario.is_continuous:
        table = get_output(f"hmm-sample -m {model} -n 20000")
        header, *rows = get_output(f"hmm-forward --rows --residuals -m {model}", table).splitlines()
        index = header.split("\t").index("residual_x")
        residuals = [float(cell) for row in rows if (cell := row.split("\t")[index]) != "NA"]
        p_value = f"{kstest(residuals, 'norm').pvalue:.2f}"
    return f"{len(rates)}\t{sum(rates) / len(rates):.1f}\t{min(rates):.1f}\t{max(rates):.1f}\t{rejected}\t{p_value}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"default: {' '.join(SCENARIOS)}")
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--bootstrap", type=int, help="use bootstrap intervals with this many refits")
    arguments = parser.parse_args()
    options = f"--bootstrap {arguments.bootstrap}" if arguments.bootstrap else ""
    print("model\tparameters\tcoverage\tlowest\thighest\trejected\tresidual_p")
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments.scenarios or SCENARIOS:
            cells = measure_scenario(SCENARIOS[name], Path(directory, "model"), arguments.replicates, options)
            print(f"{name}\t{cells}", flush=True)


if __name__ == "__main__":
    main()
