"""k-medoids under cosine distance, with k chosen by the Bayesian information criterion."""

import kmedoids
import numpy as np

SURVEY = 2000  # points on which every k is tried


def find_medoids(points: np.ndarray, k: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The medoids of unit vectors, and each point's cluster."""
    return _partition(_distances(points), k, seed)


def bic_by_k(points: np.ndarray, most: int, seed: int) -> dict[int, float]:
    """The BIC of spherical Gaussian clusters, as in X-means, for k from 2 up. Lower is better.

    Coordinates that are similarities to a thousand utterances are far from independent, so the number of
    dimensions is the effective one: (sum of variances)^2 / sum of squared covariances.
    """
    points = points[:SURVEY]
    count, distances, centred = len(points), _distances(points), points - points.mean(0)
    covariance = (centred.T @ centred).astype(float)
    dimensions = np.trace(covariance) ** 2 / np.square(covariance).sum()
    scores = {}
    for k in range(2, most + 1):
        _, clusters = _partition(distances, k, seed)
        sizes = np.unique(clusters, return_counts=True)[1]
        spread = np.square(points).sum() - sizes @ np.square(centroids(points, clusters)).sum(1)
        variance = max(spread / (count * dimensions), 1e-6)
        fit = count * dimensions * np.log(variance) - 2 * sizes @ np.log(sizes / count)
        scores[k] = float(fit + k * (dimensions + 1) * np.log(count))
    return scores


def centroids(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    return np.stack([points[clusters == cluster].mean(0) for cluster in np.unique(clusters)])


def _distances(points: np.ndarray) -> np.ndarray:
    distances = points @ points.T
    np.subtract(1, distances, out=distances)  # in place: for 14,000 points the matrix takes 784 MB
    np.fill_diagonal(distances, 0)
    return distances.clip(0, out=distances)


def _partition(distances: np.ndarray, k: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    # The matrix is symmetric, and FasterPAM reads it by columns. Its threads would make it vary by machine.
    found = kmedoids.fasterpam(distances.T, min(k, len(distances)), random_state=seed, n_cpu=1)
    return found.medoids.astype(int), found.labels.astype(int)
