"""Settling reviewers' decisions into a room's judgments."""

from collections import Counter
from typing import Any, Literal

from tutorium.datasets.reviews import Decision, Label, verdict
from tutorium.room import Alternative, Judgment, Room

Outcome = Literal["confirmed", "corrected", "labelled", "disputed"]
LABEL_FIELDS = set(Label.model_fields)


def settle(room: Room, at: int, decisions: list[Decision]) -> Outcome:
    """Apply the decisions about one message to it, in place.

    The judgment is confirmed if most reviewers accept it, and replaced if one other verdict has more support
    than any other and than the judgment. Otherwise it stands, disputed.
    """
    message, old = room.messages[at], room.messages[at].judgment
    accepting = [each for each in decisions if old and each.accepts(old)]
    dissent = [(each, each.label) for each in decisions if each.label and each not in accepting]
    support = Counter(verdict(label) for _, label in dissent).most_common(2)
    outcome: Outcome = "disputed"
    if old and 2 * len(accepting) > len(decisions):
        outcome = "confirmed"
        message.judgment = _confirmed(old, accepting)
    elif support[0][1] > max(len(accepting), support[1][1] if support[1:] else 0):
        outcome = "corrected" if old else "labelled"
        winners = [(each, label) for each, label in dissent if verdict(label) == support[0][0]]
        dissent = [pair for pair in dissent if pair not in winners]
        message.judgment, message.unjudged = _replacement(room, at, winners), None
    if message.judgment:
        message.judgment.alternatives += [
            Alternative(kind="judge", by=_person([each]), **label.model_dump()) for each, label in dissent
        ]
    return outcome


def sign(room: Room) -> None:
    """Name the maker on each judgment that leaves it to the room, since people will now have made some."""
    model = room.origin.models.get("tutor") if room.origin.labels == "model-labelled" else None
    for _, judgment in room.judged():
        if judgment.by is None and model:
            judgment.by = f"model:{model}"


def _confirmed(old: Judgment, accepting: list[Decision]) -> Judgment:
    """The judgment with who confirmed it, and any trigger or feedback that it lacked and they gave."""
    added: dict[str, Any] = {"confirmed_by": [_person([each]) for each in accepting]}
    for part in ("trigger", "feedback"):
        for each in accepting:
            if old.intervene and not getattr(old, part) and (supplied := getattr(each.label, part)):
                added |= {part: supplied, f"{part}_by": _person([each])}
    return old.model_copy(update=added)


def _replacement(room: Room, at: int, winners: list[tuple[Decision, Label]]) -> Judgment:
    old = room.messages[at].judgment
    labels = [label for _, label in reversed(winners)]  # the latest wins a tie
    new = Judgment(**labels[0].model_dump(exclude={"trigger", "feedback"}))
    new.by = _person([each for each, _ in winners])
    same_verdict = old is not None and verdict(old) == verdict(new)
    if new.intervene:
        new.trigger = Counter(label.trigger for label in labels).most_common(1)[0][0]
        written = [label.feedback for label in labels if label.feedback]
        new.feedback = next((text for text in written if not old or text != old.feedback), None)
        if (
            old
            and not new.feedback
            and (written or (same_verdict and all(each.blind for each, _ in winners)))
        ):
            new.feedback = old.feedback
        if not any(message.role == "tutor" for message in room.messages[at + 1 : at + 2]):
            new.withheld = old.withheld if old and old.intervene else "added in review"
    if old:
        # A reason written for another verdict would teach a model to contradict itself.
        new.why = old.why if same_verdict else None
        was = old.model_dump(include=LABEL_FIELDS | {"why"})
        new.alternatives = [
            *old.alternatives,
            Alternative(kind="replaced", by=old.by or room.origin.labels, **was),
        ]
    return new


def _person(decisions: list[Decision]) -> str:
    return "person:" + ", ".join(sorted(each.reviewer for each in decisions))
