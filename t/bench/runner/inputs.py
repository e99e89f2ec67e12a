"""Models and tables, drawn from a seed on first use and then cached."""

import hashlib
import os
import random
import subprocess
from dataclasses import dataclass, replace

from paths import CACHE, Failure, build_helper


class Input(os.PathLike):
    """A cached file, named for its subclass's fields and made by its write()."""

    def __fspath__(self):
        path = CACHE / "inputs" / (hashlib.sha1(repr(self).encode()).hexdigest()[:12] + self.suffix)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            try:
                with partial.open("w") as file:
                    self.write(file)
                partial.rename(path)
            except subprocess.CalledProcessError as error:
                raise Failure(f"cannot generate {self}") from error
            finally:
                partial.unlink(missing_ok=True)
        return str(path)


def distribution(rng, size):
    weights = [0.05 + rng.expovariate(1) for _ in range(size)]
    total = sum(weights)
    return [w / total for w in weights]


def covariance(rng, width):
    """A random matrix, row by row, with moderate correlations and variances near 1."""
    root = [[rng.gauss(0, (0.5 / width) ** 0.5) for _ in range(width)] for _ in range(width)]
    return [sum(x * y for x, y in zip(a, b)) + 0.5 * (a is b) for a in root for b in root]


@dataclass(frozen=True)
class Model(Input):
    """Emissions are categorical with symbols, Gaussian with dims, and otherwise Poisson."""

    seed: int
    states: int
    symbols: int = 0
    dims: int = 0
    mixtures: int = 1
    full: bool = False
    hmm: bool = True
    arcs: int = 0  # out of each state; 0 for all
    decay: float = 0  # the variance of column j is proportional to j to the power -decay
    suffix = ".model"

    def start(self):
        """Another model of the same shape, for training to start from."""
        return replace(self, seed=-self.seed)

    def write(self, file):
        for record in self.records(random.Random(repr(self))):
            print(*record, sep="\t", file=file)

    def records(self, rng):
        yield "model", 1
        kind = "categorical" if self.symbols else "gaussian" if self.dims else "poisson"
        for column in range(self.dims or 1):
            yield "column", f"x{column + 1}", kind
        for state, p in enumerate(distribution(rng, self.states)):
            yield "start", f"s{state + 1}", p
        for state in range(self.states):
            if self.hmm:
                yield from self.transitions(rng, state)
            yield from self.emission(rng, f"s{state + 1}")
        yield ("end",)

    def transitions(self, rng, state):
        targets = sorted((state + step) % self.states for step in range(self.arcs or self.states))
        stay = rng.uniform(0.7, 0.9)
        for target, p in zip(targets, distribution(rng, len(targets))):
            yield "trans", f"s{state + 1}", f"s{target + 1}", (1 - stay) * p + stay * (target == state)

    def emission(self, rng, name):
        if self.symbols:
            for symbol, p in enumerate(distribution(rng, self.symbols)):
                yield "emit", name, "x1", symbol, p
        elif self.dims:
            yield from self.gaussians(rng, name)
        else:
            yield "rate", name, "x1", rng.uniform(1, 40)

    def gaussians(self, rng, name):
        scales = [(j + 1) ** -self.decay for j in range(self.dims)]
        spread = min(2, 4 / (sum(scales) ** 2 / sum(s * s for s in scales)) ** 0.5)  # neighbours overlap at any width
        for component, weight in enumerate(distribution(rng, self.mixtures), 1):
            if self.mixtures > 1:
                yield "weight", name, component, weight
            yield "mean", name, component, *(rng.gauss(0, spread) * scale**0.5 for scale in scales)
            if self.full:
                yield "cov", name, component, *covariance(rng, self.dims)
            else:
                yield "var", name, component, *(rng.uniform(0.5, 1.5) * scale for scale in scales)


@dataclass(frozen=True)
class Table(Input):
    """Sequences of the given length or, with longest, of ragged lengths between the two."""

    model: Model
    sequences: int
    length: int
    longest: int = 0
    digits: int = 6
    labels: bool = False
    suffix = ".tsv"

    def scaled(self, scale):
        if self.sequences == 1:
            return replace(self, length=max(round(self.length * scale), min(self.length, 300)))
        return replace(self, sequences=max(round(self.sequences * scale), 2))

    def write(self, file):
        numbers = self.model.seed, self.sequences, self.length, self.longest or self.length, self.digits, +self.labels
        subprocess.run([build_helper("sample"), self.model, *map(str, numbers)], stdout=file, check=True)


@dataclass(frozen=True)
class Rewritten(Input):
    """A file passed through an awk program."""

    source: os.PathLike
    program: str
    suffix: str = ".tsv"

    def write(self, file):
        subprocess.run(["awk", "-F\t", "-vOFS=\t", self.program, self.source], stdout=file, check=True)
