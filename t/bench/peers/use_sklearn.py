"""scikit-learn. Usage: TASK MODEL STEPS TABLE, where a "fit-" task takes from MODEL only its shape.

Each task imports what it needs, so that none pays for another's modules.
"""

import sys
import warnings

import numpy as np
import text


def mixture(model, **options):
    from sklearn.mixture import GaussianMixture

    return GaussianMixture(len(model["start"]), covariance_type="full" if "cov" in model else "diag", **options)


def precisions(model):
    width = model["mean"].shape[1]
    return np.linalg.inv(model["cov"].reshape(-1, width, width)) if "cov" in model else 1 / model["var"]


def write_mixture(gmm, info=None):
    spread = {"cov" if gmm.covariance_type == "full" else "var": gmm.covariances_}
    text.write_model(info, start=gmm.weights_, mean=gmm.means_, **spread)


def em(model, steps, path):
    start = {"weights_init": model["start"].ravel(), "means_init": model["mean"], "precisions_init": precisions(model)}
    gmm = mixture(model, max_iter=steps, tol=0, reg_covar=0, init_params="random_from_data", **start)
    write_mixture(gmm.fit(text.read_table(path)[0]))


def fit_gmm(model, steps, path):
    x, _ = text.read_table(path)
    gmm = mixture(model, random_state=1).fit(x)
    write_mixture(gmm, {"loglik": gmm.lower_bound_ * len(x)})


def classify(model, steps, path):
    gmm = mixture(model)
    gmm.weights_, gmm.means_ = model["start"].ravel(), model["mean"]
    gmm.precisions_cholesky_ = (np.linalg.cholesky if "cov" in model else np.sqrt)(precisions(model))
    # The public methods would score every row twice to give both columns.
    loglik, log_p = gmm._estimate_log_prob_resp(text.read_table(path)[0])
    state = text.state_names(log_p.argmax(axis=1), gmm.n_components)
    text.write_table({"state": state, "p": text.rounded(np.exp(log_p.max(axis=1))), "loglik": text.rounded(loglik)})


def count(model, steps, path):
    from sklearn.naive_bayes import GaussianNB

    frame = text.read_frame(path)
    labels = frame["true_state"].str.slice(1).cast(int).to_numpy()
    bayes = GaussianNB(var_smoothing=0).fit(frame.drop("true_state").to_numpy(order="c"), labels)
    text.write_model(start=bayes.class_prior_, mean=bayes.theta_, var=bayes.var_)


def fit_clusters(model, path, **options):
    from sklearn.cluster import KMeans

    clusters = KMeans(len(model["start"]), copy_x=False, **options).fit(text.read_table(path)[0])
    text.write_model({"sse": clusters.inertia_}, mean=clusters.cluster_centers_)


def kmeans(model, steps, path):
    fit_clusters(model, path, init=model["mean"], n_init=1, max_iter=steps, tol=0)


def fit_kmeans(model, steps, path):
    fit_clusters(model, path, random_state=1)


def encode(model, steps, path):
    from sklearn.metrics import pairwise_distances_argmin_min

    code, distance = pairwise_distances_argmin_min(text.read_table(path)[0], model["mean"])
    text.write_table({"code": text.state_names(code, len(model["mean"])), "distance": text.rounded(distance)})


TASKS = {f.__name__.replace("_", "-"): f for f in (em, fit_gmm, classify, count, kmeans, fit_kmeans, encode)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task, model_path, steps, table_path = sys.argv[1:]
    TASKS[task](text.read_model(model_path), int(steps), table_path)
