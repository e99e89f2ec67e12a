"""hmmlearn. Usage: TASK MODEL STEPS TABLE, where "fit-hmm" takes from MODEL only its shape."""

import sys

import numpy as np
import text
from hmmlearn import hmm


def empty_hmm(model, **options):
    options.update(n_components=len(model["start"]), implementation="scaling")
    if "emit" in model:
        return hmm.CategoricalHMM(n_features=model["emit"].shape[1], **options)
    if "rate" in model:
        return hmm.PoissonHMM(**options)
    if "weight" in model:
        return hmm.GMMHMM(n_mix=model["weight"].shape[1], covariance_type="diag", **options)
    return hmm.GaussianHMM(covariance_type="full" if "cov" in model else "diag", covars_prior=0, **options)


def given_hmm(model, steps):
    h = empty_hmm(model, init_params="", n_iter=steps, tol=-np.inf)
    h.startprob_, h.transmat_ = model["start"].ravel(), model["trans"]
    if "emit" in model:
        h.emissionprob_ = model["emit"]
    elif "rate" in model:
        h.lambdas_ = model["rate"]
    elif "weight" in model:
        h.weights_ = model["weight"]
        h.means_, h.covars_ = (model[word].reshape(*h.weights_.shape, -1) for word in ("mean", "var"))
    else:
        h.means_ = model["mean"]
        h.n_features = width = h.means_.shape[1]
        h.covars_ = model["cov"].reshape(-1, width, width) if "cov" in model else model["var"]
    return h


def write_hmm(h, info=None):
    if isinstance(h, hmm.CategoricalHMM):
        emission = {"emit": h.emissionprob_}
    elif isinstance(h, hmm.PoissonHMM):
        emission = {"rate": h.lambdas_}
    elif isinstance(h, hmm.GMMHMM):
        emission = {"weight": h.weights_, "mean": h.means_, "var": h.covars_}
    elif h.covariance_type == "full":
        emission = {"mean": h.means_, "cov": h.covars_}
    else:
        emission = {"mean": h.means_, "var": h.covars_.diagonal(axis1=1, axis2=2)}
    text.write_model(info, start=h.startprob_, trans=h.transmat_, **emission)


def forward(model, steps, x, lengths):
    h = given_hmm(model, steps)
    scores = [h.score(part) for part in np.split(x, np.cumsum(lengths)[:-1])]
    text.write_table({"seq": np.arange(len(scores)) + 1, "rows": lengths, "loglik": scores})


def viterbi(model, steps, x, lengths):
    h = given_hmm(model, steps)
    text.write_table({"state": text.state_names(h.predict(x, lengths), h.n_components)})


def posterior(model, steps, x, lengths):
    p = given_hmm(model, steps).predict_proba(x, lengths)
    columns = {f"p_s{i + 1}": text.rounded(column) for i, column in enumerate(p.T)}
    text.write_table(dict(state=text.state_names(p.argmax(axis=1), len(columns)), **columns))


def bw(model, steps, x, lengths):
    write_hmm(given_hmm(model, steps).fit(x, lengths))


def fit(model, steps, x, lengths):
    h = empty_hmm(model, random_state=1).fit(x, lengths)
    write_hmm(h, {"loglik": h.monitor_.history[-1]})


if __name__ == "__main__":
    task, model_path, steps, table_path = sys.argv[1:]
    run = {"forward": forward, "viterbi": viterbi, "posterior": posterior, "bw": bw, "fit-hmm": fit}[task]
    run(text.read_model(model_path), int(steps), *text.read_table(table_path))
