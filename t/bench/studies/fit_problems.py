"""The problems of the fit-quality study: generators of models, and real tables with their best known optima."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

Matrix = list[list[float]]


@dataclass
class Problem:
    text: str  # the generating model
    program: str
    family: str
    states: int
    rows: int
    options: list[str]
    has_peer: bool


def format_record(*fields: object) -> str:
    return "\t".join(map(str, fields))


def normalize(weights: list[float]) -> list[float]:
    return [weight / sum(weights) for weight in weights]


def draw_dirichlet(random: Random, size: int, concentration: float) -> list[float]:
    return normalize([random.gammavariate(concentration, 1) + 1e-9 for _ in range(size)])


def vary(random: Random, size: int) -> int:
    """A size within a fifth of `size`, so that each seed has its own shape."""
    return round(size * random.uniform(0.8, 1.2))


def make_sticky(states: int, stay: float) -> Matrix:
    return [[stay if i == j else (1 - stay) / (states - 1) for j in range(states)] for i in range(states)]


def make_ring(states: int, stay: float) -> Matrix:
    return [[stay * (i == j) + (1 - stay) * (j == (i + 1) % states) for j in range(states)] for i in range(states)]


def draw_sparse(random: Random, states: int, stay: float) -> Matrix:
    """Three successors for each state; the next state is always one of them, so the chain is irreducible."""
    matrix = [[stay * (i == j) for j in range(states)] for i in range(states)]
    for i, row in enumerate(matrix):
        for offset, weight in zip([1, *random.sample(range(2, states), 2)], draw_dirichlet(random, 3, 3), strict=True):
            row[(i + offset) % states] = (1 - stay) * weight
    return matrix


def draw_covariance(random: Random, deviations: list[float]) -> tuple[Matrix, Matrix]:
    """Returns a covariance with these deviations along random orthogonal axes, and the axes."""
    width = len(deviations)
    axes: Matrix = []
    for _ in range(width):
        axis = [random.gauss() for _ in range(width)]
        for other in axes:
            overlap = sum(a * b for a, b in zip(axis, other, strict=True))
            axis = [a - overlap * b for a, b in zip(axis, other, strict=True)]
        axes.append([value / math.hypot(*axis) for value in axis])
    scaled = [[deviation * value for value in axis] for deviation, axis in zip(deviations, axes, strict=True)]
    return [[sum(axis[i] * axis[j] for axis in scaled) for j in range(width)] for i in range(width)], axes


def format_gaussian(state: int, mean: list[float], covariance: Matrix | float, component: int = 1) -> list[str]:
    if isinstance(covariance, list):
        spread = format_record("cov", f"q{state}", component, *(value for row in covariance for value in row))
    else:
        spread = format_record("var", f"q{state}", component, *[covariance] * len(mean))
    return [format_record("mean", f"q{state}", component, *mean), spread]


def draw_gaussians(random: Random, states: int, width: int, spread: float) -> list[str]:
    means = [[random.gauss(0, spread) for _ in range(width)] for _ in range(states)]
    return [line for state, mean in enumerate(means) for line in format_gaussian(state, mean, 1.0)]


def draw_symbols(random: Random, states: int, width: int, symbols: int, concentration: float) -> list[str]:
    return [
        format_record("emit", f"q{state}", f"x{column}", symbol, probability)
        for state in range(states)
        for column in range(width)
        for symbol, probability in enumerate(draw_dirichlet(random, symbols, concentration))
    ]


def assemble(family: str, width: int, chain: Matrix | list[float], emissions: list[str], rows: int) -> Problem:
    """`chain` is a transition matrix, or the weights of a mixture."""
    lines = ["model\t1", *(format_record("column", f"x{column}", family) for column in range(width))]
    lines += ["covariance\tfull"] * (family == "gaussian")
    for state, row in enumerate(chain):
        lines.append(format_record("start", f"q{state}", 1 / len(chain) if isinstance(row, list) else row))
        outgoing = enumerate(row) if isinstance(row, list) else enumerate([])
        lines += [format_record("trans", f"q{state}", f"q{to}", value) for to, value in outgoing if value > 0]
    program = "hmm-bw" if isinstance(chain[0], list) else "gmm-em"
    has_peer = family == "gaussian" or (program == "hmm-bw" and (family == "poisson" or width == 1))
    options = ["-f", ",".join(f"x{column}" for column in range(width)), "-e", family]
    return Problem("\n".join([*lines, *emissions, "end\n"]), program, family, len(chain), rows, options, has_peer)


def draw_overlapping(random: Random) -> Problem:
    states = vary(random, 16)
    emissions = draw_gaussians(random, states, 2, 2)
    return assemble("gaussian", 2, draw_sparse(random, states, random.choice([0, 0.5])), emissions, vary(random, 30000))


def draw_many_states(random: Random) -> Problem:
    states = vary(random, 40)
    emissions = draw_gaussians(random, states, 4, 2)
    return assemble("gaussian", 4, draw_sparse(random, states, random.choice([0, 0.7])), emissions, vary(random, 60000))


def draw_sticky_gaussian(random: Random) -> Problem:
    states = vary(random, 30)
    return assemble("gaussian", 3, make_sticky(states, 0.98), draw_gaussians(random, states, 3, 2), vary(random, 12000))


def draw_ring(random: Random) -> Problem:
    states = vary(random, 20)
    chain = make_ring(states, random.uniform(0.5, 0.9))
    return assemble("gaussian", 1, chain, draw_gaussians(random, states, 1, 4), vary(random, 20000))


def draw_cycle(random: Random) -> Problem:
    states, amplitude = vary(random, 24), random.uniform(2, 4)
    means = [[amplitude * math.sin(2 * math.pi * state / states)] for state in range(states)]
    emissions = [line for state, mean in enumerate(means) for line in format_gaussian(state, mean, 1.0)]
    return assemble("gaussian", 1, make_ring(states, 0), emissions, vary(random, 3000))


def draw_volatility(random: Random) -> Problem:
    states = random.randint(3, 5)
    emissions = [line for state in range(states) for line in format_gaussian(state, [0.0], 3.0**state)]
    return assemble("gaussian", 1, make_sticky(states, 0.98), emissions, vary(random, 10000))


def draw_state_mixtures(random: Random) -> Problem:
    states, emissions = random.randint(3, 5), []
    for state in range(states):
        for component, weight in enumerate(draw_dirichlet(random, 2, 5), 1):
            emissions += format_gaussian(state, [random.gauss(0, 4), random.gauss(0, 4)], 1.0, component)
            emissions.append(format_record("weight", f"q{state}", component, weight))
    problem = assemble("gaussian", 2, make_sticky(states, 0.9), emissions, vary(random, 8000))
    problem.options += ["-M", "2"]
    problem.has_peer = False
    return problem


def draw_symbol_chain(random: Random) -> Problem:
    states = vary(random, 12)
    emissions = draw_symbols(random, states, 1, vary(random, 20), 0.3)
    return assemble("categorical", 1, draw_sparse(random, states, 0.5), emissions, vary(random, 40000))


def draw_sticky_symbols(random: Random) -> Problem:
    states = vary(random, 8)
    chain = make_sticky(states, random.choice([0.98, 0.995]))
    return assemble("categorical", 1, chain, draw_symbols(random, states, 1, 4, 2), vary(random, 200000))


def draw_binary(random: Random) -> Problem:
    states, width = vary(random, 18), vary(random, 10)
    emissions = draw_symbols(random, states, width, 2, 0.5)
    return assemble("categorical", width, make_sticky(states, 0.9), emissions, vary(random, 20000))


def draw_poisson(random: Random) -> Problem:
    states, width = vary(random, 15), vary(random, 6)
    emissions = [
        format_record("rate", f"q{state}", f"x{column}", random.lognormvariate(1, 0.8))
        for state in range(states)
        for column in range(width)
    ]
    return assemble("poisson", width, make_sticky(states, 0.9), emissions, vary(random, 20000))


def draw_latent_classes(random: Random) -> Problem:
    states, width = vary(random, 8), vary(random, 12)
    emissions = draw_symbols(random, states, width, 3, 1)
    return assemble("categorical", width, draw_dirichlet(random, states, 3), emissions, vary(random, 10000))


def draw_elongated(random: Random) -> Problem:
    states, emissions = vary(random, 30), []
    for state in range(states):
        covariance, _ = draw_covariance(random, [random.lognormvariate(0, 0.9) for _ in range(5)])
        emissions += format_gaussian(state, [random.gauss(0, 3) for _ in range(5)], covariance)
    return assemble("gaussian", 5, draw_dirichlet(random, states, 3), emissions, vary(random, 30000))


def draw_parallel(random: Random) -> Problem:
    states, width = random.randint(2, 4), vary(random, 16)
    covariance, axes = draw_covariance(random, [1, *(random.uniform(3, 30) for _ in range(width - 1))])
    means = [[8 * state * value for value in axes[0]] for state in range(states)]
    emissions = [line for state, mean in enumerate(means) for line in format_gaussian(state, mean, covariance)]
    return assemble("gaussian", width, normalize([1.0] * states), emissions, vary(random, 400 * states))


def draw_rare_clusters(random: Random) -> Problem:
    states = vary(random, 30)
    weights = normalize([1 / rank**2 for rank in range(1, states + 1)])
    return assemble("gaussian", 2, weights, draw_gaussians(random, states, 2, 25), vary(random, 20000))


FAMILIES: dict[str, Callable[[Random], Problem]] = {
    "overlapping": draw_overlapping,
    "many-states": draw_many_states,
    "sticky-gaussian": draw_sticky_gaussian,
    "ring": draw_ring,
    "cycle": draw_cycle,
    "volatility": draw_volatility,
    "state-mixtures": draw_state_mixtures,
    "symbol-chain": draw_symbol_chain,
    "sticky-symbols": draw_sticky_symbols,
    "binary": draw_binary,
    "poisson": draw_poisson,
    "latent-classes": draw_latent_classes,
    "elongated": draw_elongated,
    "parallel": draw_parallel,
    "rare-clusters": draw_rare_clusters,
}

# The table under HMM_DATA, the command, and the best known log-likelihood.
REAL_TABLES: dict[str, tuple[str, str, float]] = {
    "real-faithful": ("faithful.tsv", "hmm-bw -k 2 --start free", -1096.104),
    "real-iris": ("iris.tsv", "gmm-em -k 3", -180.185),
    "real-earthquakes-3": ("earthquakes.tsv", "hmm-bw -k 3 -e poisson --start free", -328.5275),
    "real-earthquakes-4": ("earthquakes.tsv", "hmm-bw -k 4 -e poisson --start free", -326.2850),
}
