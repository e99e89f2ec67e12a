"""Text in and out for the Python drivers, through polars.

It trusts the benchmark's own files: states s1, s2, ..., symbols 0, 1, ...,
records in order, and tab-separated tables under a header.
"""

import sys
from collections import defaultdict

import numpy as np
import polars as pl

# How many fields come before a record's numbers.
KEY_FIELDS = {"start": 2, "trans": 3, "emit": 4, "rate": 3, "weight": 3, "mean": 3, "var": 3, "cov": 3}


def read_model(path):
    """Maps each record word to an array with a row a state."""
    numbers = defaultdict(list)
    with open(path) as file:
        for fields in map(str.split, file):
            if fields[0] in KEY_FIELDS:
                numbers[fields[0]] += fields[KEY_FIELDS[fields[0]] :]
    states = len(numbers["start"])
    return {word: np.array(x, float).reshape(states, -1) for word, x in numbers.items()}


def read_frame(path):
    return pl.read_csv(sys.stdin.buffer.read() if path == "-" else path, separator="\t")


def read_table(path):
    """Returns the observations and the sequences' lengths."""
    frame = read_frame(path)
    lengths = [frame.height]
    if "seq" in frame.columns:
        lengths = frame["seq"].rle().struct.field("len").to_numpy().astype(int)
    return frame.drop("seq", strict=False).to_numpy(order="c"), lengths


def state_names(indices, states):
    return pl.Series([f"s{i + 1}" for i in range(states)]).cast(pl.Categorical).gather(indices)


def rounded(values):
    return pl.Series(values).round_sig_figs(6)


def write_table(columns):
    pl.DataFrame(columns).write_csv(sys.stdout.buffer, separator="\t")


def write_model(info=None, **records):
    """Writes arrays shaped as read_model returns them, and info records."""
    mixtures = records["weight"].shape[1] if "weight" in records else 1
    lines = [("model", 1)]
    for word, array in records.items():
        for i, row in enumerate(array.reshape(len(array), -1).tolist()):
            head = word, f"s{i + 1}"
            if word == "trans":
                lines += [(*head, f"s{j + 1}", p) for j, p in enumerate(row)]
            elif word == "emit":
                lines += [(*head, "x1", symbol, p) for symbol, p in enumerate(row)]
            elif word == "rate":
                lines.append((*head, "x1", *row))
            elif word == "start":
                lines.append((*head, *row))
            elif word == "weight":
                lines += [(*head, m + 1, w) for m, w in enumerate(row)]
            else:
                components = np.reshape(row, (mixtures, -1)).tolist()
                lines += [(*head, m + 1, *x) for m, x in enumerate(components)]
    lines += [("info", *item) for item in (info or {}).items()] + [("end",)]
    print("\n".join("\t".join(map(str, line)) for line in lines))
