"""faiss, in single precision. Usage: TASK MODEL STEPS TABLE, where TASK is kmeans or encode."""

import sys

import faiss
import numpy as np
import text


def main(task: str, model_path: str, steps: str, table_path: str) -> None:
    means = text.read_model(model_path)["mean"].astype(np.float32)
    rows = text.read_table(table_path)[0].astype(np.float32)
    if task == "kmeans":
        limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(rows)}
        kmeans = faiss.Kmeans(rows.shape[1], len(means), niter=int(steps), **limits)
        sse = kmeans.train(rows, init_centroids=means)
        text.write_model({"sse": sse}, mean=kmeans.centroids)
    else:
        squares, codes = faiss.knn(rows, means, 1)
        distances = text.rounded(np.sqrt(squares[:, 0]))
        text.write_table({"code": text.state_names(codes[:, 0], len(means)), "distance": distances})


if __name__ == "__main__":
    main(*sys.argv[1:])
