"""How well clusters found without labels match a corpus's labels, on rooms that were held out."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.discourse.acts.clusters import fit_acts
from tutorium.discourse.acts.settings import ActSettings, Method
from tutorium.discourse.acts.spaces import open_space
from tutorium.discourse.figures import figures
from tutorium.discourse.folds import FOLDS, deal_folds
from tutorium.discourse.labels import label_of, note_reference, require_label
from tutorium.files import StrPath
from tutorium.progress import progress

Said = tuple[str, str | None]  # a text and its label


def evaluate_acts(
    rooms: Rooms,
    label: str,
    *,
    method: str | Sequence[str] | None = None,
    folds: int = FOLDS,
    config: StrPath | None = None,
    **given: Any,
) -> dict[str, dict[str, Any]]:
    """Each method's figures, and the majority label's. Labels serve only to name the clusters."""
    base = ActSettings.of(config, **given)
    method = method or (base.method if "method" in base.model_fields_set else get_args(Method))
    methods = [method] if isinstance(method, str) else method
    trials = [ActSettings.of(**base.model_dump() | {"method": each}) for each in methods]
    held = list(read_rooms(rooms))
    require_label(held, label, base.role)
    held = [room for room in held if any(label_of(m, label) for m in room.messages if base.covers(m))]
    said = [[(m.text, label_of(m, label)) for m in room.messages if base.covers(m)] for room in held]
    splits = [
        ([one for at in training for one in said[at]], [one for at in test for one in said[at] if one[1]])
        for training, test in deal_folds(held, folds, base.seed)
    ]
    note_reference(held, label)
    truth = [[act for _, act in test] for _, test in splits]
    majority = [[_commonest([act for _, act in training])] * len(test) for training, test in splits]
    results = {"majority": figures(truth, majority, majority)}
    for settings in trials:
        predicted, details = _cross_validate(splits, settings)
        results[settings.method] = figures(truth, predicted, majority) | details
    return results


def _cross_validate(
    splits: Sequence[tuple[list[Said], list[Said]]], settings: ActSettings
) -> tuple[list[list[str]], dict[str, Any]]:
    space = open_space(settings)
    predicted, sizes, shared = [], [], []
    with progress(settings.method, len(splits)) as advance:
        for training, test in splits:
            texts, acts = zip(*training, strict=True)
            model = fit_acts(texts, settings, space)
            votes: list[list[str | None]] = [[] for _ in model.medoids]
            for cluster, act in zip(model.assign(texts, space), acts, strict=True):
                votes[cluster].append(act)
            names = [_commonest(cast if any(cast) else acts) for cast in votes]
            clusters = model.assign([text for text, _ in test], space)
            predicted.append([names[cluster] for cluster in clusters])
            sizes.append(len(names))
            shared.append(normalized_mutual_info_score([act for _, act in test], clusters))
            advance()
    return predicted, {"clusters": sizes, "nmi": float(np.mean(shared))}


def _commonest(acts: Sequence[str | None]) -> str:
    return Counter(filter(None, acts)).most_common(1)[0][0]
