"""The dataset card: what an export holds, what made it, who labelled it, and under which licences."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tutorium.room import Room

UNSTATED = "not stated"
VALUES_SHOWN = 5
HUB_LICENCES = {
    "CC BY 4.0": "cc-by-4.0",
    "CC BY-SA 4.0": "cc-by-sa-4.0",
    "CC BY-NC-SA 4.0": "cc-by-nc-sa-4.0",
}


def card_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.card.md")


@dataclass
class Card:
    counts: Counter[str] = field(default_factory=Counter)
    sources: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # name, licence, credit
    labellers: Counter[str] = field(default_factory=Counter)
    models: Counter[tuple[str, str]] = field(default_factory=Counter)  # role, name
    settings: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))

    def watch(self, rooms: Iterable[Room]) -> Iterator[Room]:
        """Pass the rooms on, taking note of each."""
        for room in rooms:
            origin, judgments = room.origin, [judgment for _, judgment in room.judged()]
            self.counts.update(
                {
                    "rooms": 1,
                    "student messages": room.turns,
                    "tutor messages": len(room.messages) - room.turns,
                    "judgments": len(judgments),
                    "judgments that intervene": sum(judgment.intervene for judgment in judgments),
                }
            )
            self.sources[origin.source, origin.licence or UNSTATED, origin.credit or ""] += 1
            self.labellers.update(judgment.by or origin.labels or UNSTATED for judgment in judgments)
            self.models.update(origin.models.items())
            for name, value in (origin.settings | {"codebook": origin.codebook}).items():
                if value is not None and len(self.settings[name]) <= VALUES_SHOWN:
                    self.settings[name][json.dumps(value, ensure_ascii=False)] = None
            yield room

    def render(self, name: str, about: str, rows: int, exported: Mapping[str, Any]) -> str:
        """Markdown, with the front matter that the Hugging Face Hub reads."""
        licences = sorted({HUB_LICENCES.get(licence, "other") for _, licence, _ in self.sources})
        by_model = any(labeller.startswith("model") for labeller in self.labellers)
        settings = [
            (setting, ", ".join([*list(values)[:VALUES_SHOWN], *["…"] * (len(values) > VALUES_SHOWN)]))
            for setting, values in self.settings.items()
        ]
        parts = [
            f"---\nlicense: {json.dumps(licences)}\ntags: [tutorium, education, group-discussion]\n---",
            f"# {_plain(name)}",
            about,
            _section("Counts", ("what", "count"), [("rows", rows), *self.counts.items()]),
            _section(
                "Sources and licences",
                ("source", "licence", "credit", "rooms"),
                [(*source, rooms) for source, rooms in self.sources.most_common()],
            ),
            _section("Who labelled", ("by", "judgments"), self.labellers.most_common()),
            "A model's judgments are its opinion. Agreement with them is not agreement with teachers."
            * by_model,
            _section("Models", ("role", "model", "rooms"), [(*model, n) for model, n in self.models.items()]),
            _section("Settings of the rooms", ("setting", "values"), settings),
            _section("Settings of the export", ("setting", "value"), list(exported.items())),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_plain(cell) for cell in row] for row in rows)]
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _plain(value: object) -> str:
    """A value that stays text inside a Markdown table."""
    text = f"{value:,}" if type(value) is int else " ".join(str(value).split())
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", text)
