"""Simulate tutored group discussions, and tune a small tutor on them.

Every command has a function here that does the same job. Each is imported on first use, because torch alone
takes seconds to load.
"""

import os
from importlib import import_module
from typing import Any

# Our libraries read these when they are imported or started.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch then asks for huge pages, and faults fewer in

_HOMES = {
    "Room": "room",
    "Message": "room",
    "Judgment": "room",
    "TutoriumError": "errors",
    "simulate": "simulation.simulate",
    "estimate": "simulation.estimate",
    "annotate": "simulation.annotate",
    "replay": "simulation.replay",
    "fork": "simulation.forks",
    "chat": "simulation.chat",
    "LiveTutor": "simulation.live",
    "compare": "evaluation.compare",
    "compare_rooms": "evaluation.comparison",
    "pairs": "evaluation.outcomes",
    "train": "training.train",
    "evaluate": "evaluation.evaluate",
    "run": "recipes.runner",
    "init": "recipes.runner",
    "import_rooms": "datasets.importers.sources",
    "export": "datasets.exports",
    "read_topics": "datasets.topics",
    "read_personas": "datasets.personas",
    "read_rooms": "datasets.rooms",
    "write_rooms": "datasets.rooms",
    "train_moves": "discourse.moves.training",
    "tag_moves": "discourse.moves.tagging",
    "evaluate_moves": "discourse.moves.tagging",
    "cluster_acts": "discourse.acts.clusters",
    "evaluate_acts": "discourse.acts.evaluation",
    "fit_strategy": "discourse.strategy.study",
    "evaluate_strategy": "discourse.strategy.study",
    "generate_replies": "simulation.replies",
    "rank_replies": "simulation.replies",
    "train_ranker": "training.ranker",
    "evaluate_replies": "evaluation.replies.evaluate",
    "serve": "models.serve",
    "serving": "models.serve",
    "view": "web.viewer",
    "report": "web.report.page",
    "agreement": "evaluation.agreement",
    "split": "datasets.splits",
    "score": "evaluation.scores",
    "stats": "evaluation.stats",
    "filter_rooms": "datasets.filters",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tutorium' has no attribute {name!r}")
    return getattr(import_module(f"tutorium.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
