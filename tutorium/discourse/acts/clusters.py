"""Clustering utterances into dialogue acts, and placing new utterances in the clusters."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from tutorium.datasets.rooms import Rooms, keep_apart, read_rooms, write_rooms
from tutorium.discourse.acts.medoids import SURVEY, bic_by_k, centroids, find_medoids
from tutorium.discourse.acts.settings import CLUSTER, ActSettings
from tutorium.discourse.acts.spaces import BLOCK, Space, directions, open_space
from tutorium.discourse.labels import require_free, with_labels
from tutorium.discourse.saved import Saved
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, vacant

EXAMPLES = 4


class ActModel(Saved):
    settings: ActSettings
    references: list[str]
    medoids: list[str]  # the largest cluster's first
    centroids: list[list[float]]
    bic: dict[int, float] = Field(default_factory=dict)  # by the number of clusters, if it chose that

    def assign(self, texts: Sequence[str], space: Space) -> list[int]:
        """The cluster at the least average distance from each text, as in the paper.

        The average cosine distance to a cluster's members is 1 - text . centroid.
        """
        centres, distinct = np.array(self.centroids, np.float32), list(dict.fromkeys(texts))
        nearest: dict[str, int] = {}
        for at in range(0, len(distinct), BLOCK):
            block = distinct[at : at + BLOCK]
            nearest.update(zip(block, (directions(space, block) @ centres.T).argmax(1).tolist(), strict=True))
        return [nearest[text] for text in texts]


class Cluster(BaseModel):
    label: str
    messages: int
    medoid: str
    examples: list[str]


class Clustering(BaseModel):
    method: str
    clusters: list[Cluster]
    bic: dict[int, float]


def fit_acts(texts: Sequence[str], settings: ActSettings, space: Space) -> ActModel:
    """Find the clusters on a sample of the texts. Leaves `space` ready for `assign`."""
    sample = Random(settings.seed).sample(texts, min(len(texts), settings.sample))
    references = sample[: settings.references]
    space.refer_to(references)
    points = directions(space, sample) if sample else np.empty((0, 0))
    # A text that shares nothing with the references has no direction, and would make a poor medoid.
    placed = np.flatnonzero(points.any(1))
    points = points[placed]
    distinct = len(
        {point.round(4).tobytes() for point in points[: max(SURVEY, 2 * (settings.clusters or 0))]}
    )
    if distinct < (settings.clusters or 2):
        raise TutoriumError(
            f"There are {distinct} different messages, too few for {settings.clusters or 2} clusters. Add "
            "rooms, or check --role and --clusters."
        )
    # As k nears the number of messages, the spread vanishes and BIC falls without meaning.
    most = max(2, min(settings.max_clusters, distinct // 3))
    bic = {} if settings.clusters else bic_by_k(points, most, settings.seed)
    medoids, clusters = find_medoids(
        points, settings.clusters or min(bic, key=bic.__getitem__), settings.seed
    )
    used, sizes = np.unique(clusters, return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    return ActModel(
        settings=settings,
        references=[] if settings.method == "embeddings" else references,
        medoids=[sample[at] for at in placed[medoids[used[order]]]],
        centroids=centroids(points, clusters)[order].tolist(),
        bic=bic,
    )


def cluster_acts(
    rooms: Rooms,
    out: StrPath | None = None,
    *,
    save: StrPath | None = None,
    model: StrPath | None = None,
    name: str = CLUSTER,
    overwrite: bool = False,
    config: StrPath | None = None,
    **given: Any,
) -> Clustering:
    """Cluster the messages with any `ActSettings`, or place them in the clusters of a saved `model`.

    `out` gets the rooms with each message's cluster as the label `name`, and `save` gets the model.
    """
    held = list(read_rooms(rooms))
    for path in filter(None, (out, save)):
        vacant(path, overwrite)
    keep_apart(rooms, save)
    for room in held if out else ():
        require_free(room, name)
    if model and (config or any(value is not None for value in given.values())):
        raise TutoriumError(f"{model} brings its own settings. Leave out either them or --model.")
    saved = ActModel.load(model) if model else None
    settings = saved.settings if saved else ActSettings.of(config, **given)
    texts = [message.text for room in held for message in room.messages if settings.covers(message)]
    space = open_space(settings)
    if saved:
        space.refer_to(saved.references)
    acts = saved or fit_acts(texts, settings, space)
    assigned = acts.assign(texts, space)
    clustering = _describe(acts, texts, assigned)
    if save:
        acts.save(save, overwrite=overwrite)
    if out:
        labels = (clustering.clusters[cluster].label for cluster in assigned)
        values = [[next(labels) if settings.covers(m) else None for m in room.messages] for room in held]
        maker = f"{settings.method}-{acts.digest()}"
        labelled = (with_labels(room, name, row, maker) for room, row in zip(held, values, strict=True))
        write_rooms(labelled, out, overwrite=overwrite)
    return clustering


def _describe(acts: ActModel, texts: Sequence[str], assigned: Sequence[int]) -> Clustering:
    clusters = []
    for cluster, medoid in enumerate(acts.medoids):
        members = [text for text, at in zip(texts, assigned, strict=True) if at == cluster]
        others = sorted(set(members) - {medoid})
        examples = Random(acts.settings.seed).sample(others, min(EXAMPLES, len(others)))
        clusters.append(
            Cluster(label=f"c{cluster + 1}", messages=len(members), medoid=medoid, examples=examples)
        )
    return Clustering(method=acts.settings.method, clusters=clusters, bic=acts.bic)
