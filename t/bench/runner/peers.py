"""Which peers exist, what they can do, and how to call them."""

from pathlib import Path

from paths import PEERS, SOURCE, build_helper

INFERENCE = "forward", "viterbi", "posterior"

INSTALLED_FILES = {
    "ghmm": (Path("/usr"), "include/ghmm/ghmm.h"),
    "ghmm_1d": (Path("/usr"), "include/ghmm/smodel.h"),
    "mlpack": (PEERS, "include/mlpack.hpp"),
    "armadillo": (PEERS, "include/armadillo"),
    "hmmlearn": (PEERS, "lib/python3*/site-packages/hmmlearn"),
    "sklearn": (PEERS, "lib/python3*/site-packages/sklearn"),
    "sklearnex": (PEERS, "lib/python3*/site-packages/sklearnex"),
    "faiss": (PEERS, "lib/python3*/site-packages/faiss"),
    "kaldi": (PEERS, "bin/gmm-est"),
}


def is_installed(name):
    directory, pattern = INSTALLED_FILES[name]
    return any(directory.glob(pattern))


def list_capable(task, model):
    """The peers that can do a task. Only GHMM holds transitions sparsely."""
    dense = not model.arcs
    can = {
        "ghmm": task in (*INFERENCE, "bw") and model.symbols,
        "ghmm_1d": task in (*INFERENCE, "bw") and dense and model.dims == model.mixtures == 1 and not model.full,
        "armadillo": task in ("em", "kmeans"),
        "mlpack": task in (*INFERENCE, "kmeans") and dense and (model.symbols or model.dims) and not model.full,
        "hmmlearn": task in (*INFERENCE, "bw", "fit-hmm") and dense,
        "sklearnex": task in ("kmeans", "encode", "fit-kmeans"),
        "faiss": task in ("kmeans", "encode"),
        "sklearn": task in ("em", "kmeans", "classify", "encode", "count", "fit-gmm", "fit-kmeans"),
    }
    return [name for name in can if can[name]]


def get_command(name):
    if name == "kaldi":
        return [SOURCE / "kaldi-an4"]
    if name in ("hmmlearn", "sklearn", "sklearnex", "faiss"):
        return [PEERS / "bin/python", "-B", SOURCE / f"peers/use_{name}.py"]
    return [build_helper(name)]
