"""A job, and the standard tasks that both we and the peers can do."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import agree
import peers
from timing import Command


@dataclass
class Job:
    name: str
    ours: Command
    table: os.PathLike = None  # the input, for its size
    peers: dict = field(default_factory=dict)  # the arguments to each one's program
    check: Callable = None
    uncompared: tuple = ()  # peers that do the same work by another formula
    target: float = None  # the least ratio
    baseline: Command = None  # another command of ours, which takes the peers' place
    proxy: "Job" = None  # a job to check the answers of, when this one's cannot be compared
    needs: "Job" = None  # a job whose output this one reads, as $PREVIOUS


GIVEN = "-m {model}"
STEPS = "-m {model} -t 0 -i {steps}"
DEFAULT = "-k {states}"

TASKS = {
    "forward": (f"hmm-forward {GIVEN}", agree.scores),
    "viterbi": (f"hmm-viterbi --bare {GIVEN}", agree.rows),
    "posterior": (f"hmm-posterior --bare {GIVEN}", agree.rows),
    "classify": (f"gmm-classify --bare {GIVEN}", agree.rows),
    "encode": (f"vq-encode --bare {GIVEN}", agree.rows),
    "bw": (f"hmm-bw {STEPS}", agree.models),
    "em": (f"gmm-em {STEPS}", agree.models),
    "kmeans": (f"kmeans-init {STEPS}", agree.means),
    "count": ("hmm-count --independent -l true_state -c diag --pseudocount 0", agree.models),
    "fit-hmm": (f"hmm-bw {DEFAULT}", agree.fit),
    "fit-gmm": (f"gmm-em {DEFAULT}", agree.fit),
    "fit-kmeans": (f"kmeans-init {DEFAULT}", agree.fit),
}


def expand_template(template, **values):
    """Splits a command line, and replaces each word of the form {name}."""
    return [values[word[1:-1]] if word.startswith("{") else word for word in template.split()]


def make_peer_job(name, task, table, steps=0, target=None, pipe=False, options="", without=(), model=None):
    """A task on a generated table. Training starts from another model than the one that made it."""
    model = model or (table.model.start() if steps else table.model)
    template, check = TASKS[task]
    words = expand_template(f"{template} {options}", model=model, steps=steps, states=model.states)
    ours = Command(words, piped=table) if pipe else Command([*words, table])
    arguments = [task, model, steps, "-" if pipe else table]
    capable = {peer: arguments for peer in peers.list_capable(task, model) if peer not in without}
    if task == "bw" and model.mixtures > 1:
        # hmmlearn centres a mixture's variances on the old means, so only the starting likelihood compares.
        proxy = make_peer_job(f"{name}-start", "forward", table.scaled(0.1), without=["mlpack"], model=model)
        return Job(name, ours, table, capable, target=target, proxy=proxy)
    # So does GHMM with one Gaussian; the forward task checks its likelihood. mlpack's bounded k-means
    # sometimes differs from Lloyd's steps. faiss uses single precision, and it and sklearnex refill empty clusters.
    return Job(
        name,
        ours,
        table,
        capable,
        check,
        {"bw": ("ghmm_1d",), "kmeans": ("mlpack", "faiss", "sklearnex"), "encode": ("faiss",)}.get(task, ()),
        target,
    )


def make_solo_job(name, template, table, model=None):
    """One of our programs on a table, with no peer."""
    return Job(name, Command([*expand_template(template, model=model), table]), table)


def make_shell_command(script, *arguments):
    return Command(["bash", "-o", "pipefail", "-c", script, "bash", *arguments])
