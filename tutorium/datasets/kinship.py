"""Which rooms must stay on one side of a split."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Self

from scipy.cluster.hierarchy import DisjointSet

from tutorium.datasets.lookalikes import Lookalikes, words
from tutorium.room import Room

# Near-duplicate topics share this much of their subject words, with four added to the total. In starter:train
# every pair above it is a rewording, and "ban phones in schools" stays apart from "ban homework in schools".
SAME_TOPIC, SLACK = 0.28, 4
STEM = 5  # letters of a word that count, so that "school" meets "schools"
FEW_ROOMS = 20  # a source this small, on a topic of another source, is more of that topic and no corpus
FILLER = frozenset(
    words("""
    a about after agree all an and answer any are as at be been before but by can could debate decide discuss
    do does each for from give group had has have he her his how i if in into is it its joint may more must no
    not of on one only or our plan position reach recommendation s she should so than that the their them then
    there they this to us was we were what when whether which who why will with would you your
    """)
)


class Ties(NamedTuple):
    """The little that grouping needs to know of a room, so that a corpus need not fit in memory."""

    id: str
    source: str
    topic: str
    family: str | None
    parent: str | None
    transcript: str | None

    @classmethod
    def of(cls, room: Room) -> Self:
        parent = room.origin.parent.id if room.origin.parent else None
        transcript = room.fingerprint() if room.turns else None
        topic = " ".join(words(room.topic.text))
        return cls(room.id, room.origin.source, topic, room.topic.family, parent, transcript)


def subject_words(topic: str) -> set[str]:
    return {word[:STEM] for word in words(topic) if word not in FILLER}


def kin_groups(rooms: Sequence[Ties]) -> tuple[list[list[int]], list[str]]:
    """The rooms' indices in groups that must not be parted, and the sources found to have a single task."""
    ids, parents = {room.id for room in rooms}, {room.parent for room in rooms}
    # A fork goes where its parent goes. Its topic would tie together all the forked rooms of a single task.
    roots = {at: room for at, room in enumerate(rooms) if room.parent not in ids or room.parent == room.id}
    task_of = _tasks(list(roots.values()))
    by_source = defaultdict(list)
    for room in roots.values():
        by_source[room.source].append(room)
    single = _single_task_sources(by_source, task_of)
    varied = {source for source in single if len({_wording(room.topic) for room in by_source[source]}) > 1}

    groups = DisjointSet(range(len(rooms)))
    first: dict[Hashable, int] = {}
    for at, room in enumerate(rooms):
        ties = [("id", room.parent), ("transcript", room.transcript)]
        if room.id in parents:  # other ids may recur by chance, in the files of two runs
            ties.append(("id", room.id))
        if at in roots and room.source not in single:
            ties.append(("task", task_of[room.topic, room.family]))
        elif at in roots and room.source in varied:  # one template, filled with different questions
            ties.append(("wording", _wording(room.topic)))
        for tie in ties:
            if tie[1]:
                groups.merge(at, first.setdefault(tie, at))
    return [sorted(group) for group in groups.subsets()], sorted(single - varied)


def _tasks(rooms: Iterable[Ties]) -> dict[tuple[str, str | None], str]:
    """A name for each (topic, family), shared by near-duplicates and by a family. Empty if it has neither."""
    pairs = {(room.topic, room.family) for room in rooms}
    topics = sorted({topic for topic, _ in pairs if topic})
    tasks = DisjointSet(["", *topics])
    index, template = Lookalikes(SAME_TOPIC, SLACK), _template_words(topics)
    for topic in topics:
        for other in index.add(subject_words(topic) - template):
            tasks.merge(topic, topics[other])
    for topic, family in pairs:
        if family:
            tasks.add(f"family:{family}")
            tasks.merge(f"family:{family}", topic or f"family:{family}")
    return {(topic, family): tasks[f"family:{family}" if family else topic] for topic, family in pairs}


def _template_words(topics: list[str]) -> set[str]:
    """Words in so many topics that they tell nothing of the subject, and would chain them all together."""
    wordings = {frozenset(w for w in subject_words(_wording(topic)) if w.isalpha()) for topic in topics}
    counts = Counter(word for wording in wordings for word in wording)
    return {word for word, count in counts.items() if count > max(5, len(wordings) / 4)}


def _single_task_sources(
    by_source: dict[str, list[Ties]], task_of: dict[tuple[str, str | None], str]
) -> set[str]:
    tasks = {name: {task_of[room.topic, room.family] for room in rooms} for name, rooms in by_source.items()}
    among_others = {task for found in tasks.values() if len(found) > 1 for task in found}
    return {
        name
        for name, found in tasks.items()
        if len(found) == 1 and not (found <= among_others and len(by_source[name]) < FEW_ROOMS)
    }


def _wording(topic: str) -> str:
    """The topic without lone letters and digits, such as the faces of the cards in a card task."""
    return " ".join(word for word in topic.split() if len(word) > 1 or not word.isascii())
