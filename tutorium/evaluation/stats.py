"""What a corpus holds: Table 1 of Yang et al. and more, from one pass in flat memory."""

import math
from collections import Counter, defaultdict

from pydantic import BaseModel

from tutorium.codebook import Codebook, read_codebook
from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.evaluation.analyses import intervention_gaps, messages_per_student
from tutorium.evaluation.realism import Realism, RealismTally, Share, Spread
from tutorium.files import StrPath
from tutorium.progress import progress
from tutorium.room import Room


class StageStats(BaseModel):
    name: str
    messages: int
    percent: float  # of the judged messages
    sd: float  # of the number of its messages, over the judged rooms
    interventions: int


class Stats(BaseModel):
    rooms: int
    messages: int
    student_messages: int
    tutor_messages: int
    judged: int
    unjudged: dict[str, int]  # by cause
    turns: Spread | None  # per room
    messages_per_student: Spread | None
    interventions: Share  # judgments that the tutor should speak
    withheld: dict[str, int]  # by cause
    intervention_gap: Spread | None  # student messages between the tutor's
    feedback_words: Spread | None
    stages: dict[int, StageStats]
    issues: dict[str, int]  # every issue of the codebook, so that gaps show
    triggers: dict[str, int]
    cues: dict[str, int]
    endings: dict[str, int]
    sources: dict[str, int]
    labelled_by: dict[str, int]
    realism: Realism


def stats(rooms: Rooms, *, codebook: StrPath | Codebook | None = None) -> Stats:
    """Count a corpus of any size. Labels that the codebook lacks are counted all the same."""
    codebook = read_codebook(codebook)
    counts: dict[str, Counter] = defaultdict(Counter)
    realism = RealismTally(codebook)
    with progress("Counting rooms", None) as advance:
        for room in read_rooms(rooms):
            _count(room, counts)
            realism.add(room)
            advance()
    judged = counts["stages"].total()
    named = ("unjudged", "withheld", "triggers", "cues", "endings", "sources", "labelled_by")
    return Stats(
        rooms=counts["sources"].total(),
        messages=counts["roles"].total(),
        student_messages=counts["roles"]["student"],
        tutor_messages=counts["roles"]["tutor"],
        judged=judged,
        turns=Spread.of(counts["turns"]),
        messages_per_student=Spread.of(counts["per student"]),
        interventions=Share.made(counts["speaking"].total(), judged),
        intervention_gap=Spread.of(counts["gaps"]),
        feedback_words=Spread.of(counts["feedback"]),
        stages=_stages(counts, codebook) if judged else {},
        issues=dict.fromkeys(codebook.issue, 0) | counts["issues"] if judged else {},
        realism=realism.result(),
        **{name: dict(counts[name].most_common()) for name in named},
    )


def _count(room: Room, counts: dict[str, Counter]) -> None:
    counts["sources"][room.origin.source] += 1
    counts["endings"][room.origin.ended or "not recorded"] += 1
    counts["turns"][room.turns] += 1
    counts["per student"].update(messages_per_student(room).values())
    counts["gaps"].update(intervention_gaps(room))
    counts["roles"].update(message.role for message in room.messages)
    counts["cues"].update(message.cue for message in room.messages if message.cue)
    counts["unjudged"].update(message.unjudged for message in room.messages if message.unjudged)

    judgments = [judgment for _, judgment in room.judged()]
    speaking = [judgment for judgment in judgments if judgment.intervene]
    stages = Counter(judgment.stage for judgment in judgments)
    counts["rooms"]["judged"] += bool(judgments)
    counts["stages"].update(stages)
    counts["squares"].update({stage: count**2 for stage, count in stages.items()})
    counts["labelled_by"].update(judgment.by or room.origin.labels or "unknown" for judgment in judgments)
    counts["issues"].update(judgment.issue for judgment in judgments if judgment.issue)
    counts["speaking"].update(judgment.stage for judgment in speaking)
    counts["triggers"].update(judgment.trigger for judgment in speaking if judgment.trigger)
    counts["withheld"].update(judgment.withheld for judgment in speaking if judgment.withheld)
    counts["feedback"].update(len(judgment.feedback.split()) for judgment in speaking if judgment.feedback)


def _stages(counts: dict[str, Counter], codebook: Codebook) -> dict[int, StageStats]:
    messages, rooms = counts["stages"], counts["rooms"]["judged"]
    return {
        stage: StageStats(
            name=codebook.stage[stage].name if stage in codebook.stage else f"Stage {stage}",
            messages=messages[stage],
            percent=100 * messages[stage] / messages.total(),
            sd=math.sqrt(rooms * counts["squares"][stage] - messages[stage] ** 2) / rooms,
            interventions=counts["speaking"][stage],
        )
        for stage in dict.fromkeys([*codebook.stage, *sorted(messages)])
    }
