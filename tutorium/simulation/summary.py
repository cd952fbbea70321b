"""What a run did, for its closing lines."""

import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tutorium.room import Room


@dataclass
class Summary:
    out: Path | None = None
    rooms: int = 0  # made by this run
    resumed: int = 0  # there before it
    turns: int = 0
    interventions: int = 0  # judgments that the tutor should speak
    shortened: int = 0  # turns at which the window left early messages out
    seconds: float = 0
    started: float = field(default_factory=time.monotonic, repr=False)
    tokens: Counter[str] = field(default_factory=Counter)  # read, cached and written
    endings: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)  # drafts, by fault
    withheld: Counter[str] = field(default_factory=Counter)  # interventions, by cause
    unjudged: Counter[str] = field(default_factory=Counter)  # messages, by cause
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by room id

    def add(self, room: Room) -> None:
        self.rooms += 1
        self.turns += room.turns
        self.shortened += room.origin.details.get("shortened", 0)
        self.tokens.update(room.origin.tokens)
        self.endings.update([room.origin.ended] if room.origin.ended else [])
        for message in room.messages:
            self.rejected.update(message.rejected)
            self.unjudged.update([message.unjudged] if message.unjudged else [])
        for _, judgment in room.judged():
            self.interventions += judgment.intervene
            self.withheld.update([judgment.withheld.partition(":")[0]] if judgment.withheld else [])

    def stopped(self) -> "Summary":
        self.seconds = time.monotonic() - self.started
        return self

    def __str__(self) -> str:
        tokens, before = self.tokens, f", after {self.resumed:,} that were there" if self.resumed else ""
        lines = (
            [f"Wrote {self.rooms:,} rooms to {self.out}{before}. {len(self.failed):,} failed."]
            if self.out
            else []
        )
        if self.turns:
            lines += [
                f"{self.turns:,} turns in {self.seconds:.1f} s ({self.turns / self.seconds:.1f} a second). "
                f"The tutor saw a need to speak after {self.interventions:,}.",
                f"Tokens: {tokens['read']:,} read ({tokens['read'] / self.turns:.0f} a turn), "
                f"{tokens['cached']:,} cached, {tokens['written']:,} written.",
            ]
        counted = {
            "Endings": self.endings,
            "Drafts thrown away": self.rejected,
            "Interventions withheld": self.withheld,
            "Messages left unjudged": self.unjudged,
            "Failed rooms, which the same command will try again": Counter(self.failed.values()),
        }
        for title, counts in counted.items():
            if counts:
                lines.append(f"{title}: {', '.join(f'{name} ({n:,})' for name, n in counts.most_common(6))}.")
        if self.shortened:
            lines.append(
                f"At {self.shortened:,} turns the transcript outgrew the window, and lost early messages."
            )
        return "\n".join(lines)
