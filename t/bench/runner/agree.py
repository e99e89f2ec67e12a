"""Checks of one program's answer against another's.

Each takes two timing.Runs, ours first. It raises Disagreement, or returns a
remark for the table, or None.
"""

import filecmp
import math
import re
from itertools import islice, zip_longest

# How many fields of a model record come before its numbers.
KEY_FIELDS = {"start": 2, "trans": 3, "emit": 4, "rate": 3, "weight": 3, "mean": 3, "var": 3, "cov": 3, "info": 2}
ROWS_COMPARED = 20_000
# Equally good paths exist, and rounding chooses among them.
TIED_SHARE = 0.01


class Disagreement(Exception):
    pass


def count_lines(path):
    with open(path, "rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def paired_rows(a, b):
    """Evenly spaced rows of two tables, below their headers."""
    lines, other = count_lines(a.output), count_lines(b.output)
    if lines != other or lines < 2:
        raise Disagreement(f"{lines} lines against {other}")
    step = lines // ROWS_COMPARED + 1
    with open(a.output) as x, open(b.output) as y:
        return [(p.split(), q.split()) for p, q in zip(islice(x, 1, None, step), islice(y, 1, None, step))]


def compare_numbers(what, xs, ys, relative, absolute):
    for x, y in zip_longest(xs, ys, fillvalue="nan"):
        if not math.isclose(float(x), float(y), rel_tol=relative, abs_tol=absolute):
            raise Disagreement(f"{what}: {x} against {y}")


def scores(a, b):
    for x, y in paired_rows(a, b):
        compare_numbers(f"sequence {y[0]}", x[1:], y[1:], 1e-8, 1e-9)


def rows(a, b):
    """Tables of a state's name and then any numbers."""
    pairs = paired_rows(a, b)
    differing = sum(x[0] != y[0] for x, y in pairs)
    if differing > TIED_SHARE * len(pairs):
        raise Disagreement(f"{differing} of {len(pairs)} states")
    for x, y in pairs:
        compare_numbers("a row", x[1:], y[1:], 3e-5, 1e-9)


def read_model(run):
    with open(run.output) as file:
        records = [(fields, KEY_FIELDS.get(fields[0])) for fields in map(str.split, file) if fields]
    return {tuple(fields[:n]): fields[n:] for fields, n in records if n}


def parameters(*words):
    """A check of the named records of two models. One that is left out is zero."""

    def check(a, b):
        x, y = read_model(a), read_model(b)
        keys = sorted(key for key in x.keys() | y.keys() if key[0] in words)
        if not keys:
            raise Disagreement("no parameters")
        for key in keys:
            compare_numbers(" ".join(key), x.get(key, [0]), y.get(key, [0]), 1e-5, 1e-6)

    return check


models = parameters(*KEY_FIELDS.keys() - {"info"})
means = parameters("mean")


def fit(a, b):
    """Default fits start apart, so say which found the better optimum."""
    x, y = read_model(a), read_model(b)
    key, sign = ("sse", -1) if ("info", "sse") in y else ("loglik", 1)
    if ("info", key) not in x:
        raise Disagreement(f"no info {key}")
    ours, theirs = float(x["info", key][0]), float(y["info", key][0])
    gain = sign * (ours - theirs) / abs(theirs)
    return f"{key} {abs(gain):.2%} {'better' if gain > 0 else 'WORSE'}" if abs(gain) >= 1e-4 else None


def same_bytes(a, b):
    if not filecmp.cmp(a.output, b.output, shallow=False):
        raise Disagreement("the bytes differ")


def word_error(run):
    found = re.search(r"WER \S+", run.messages)
    return found and found[0]
