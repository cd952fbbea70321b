"""Seeded splits that keep related rooms together, and draw from each source in proportion."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from pydantic import BaseModel

from tutorium.datasets.kinship import Ties, kin_groups
from tutorium.datasets.rooms import Rooms, keep_apart, read_rooms
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, new_file, vacant
from tutorium.room import Room

PARTS = ("train", "validation", "test")


class Split(BaseModel):
    files: dict[str, Path]  # by part
    rooms: dict[str, int]  # by part
    sources: dict[str, dict[str, int]]  # rooms by source and part
    groups: int  # of rooms that had to stay together
    by_room: list[str]  # the sources with a single task

    def __str__(self) -> str:
        return ", ".join(f"{part}: {count:,} rooms" for part, count in self.rooms.items())


def split(
    rooms: Rooms,
    out: StrPath,
    *,
    validation: float = 0.1,
    test: float = 0.1,
    seed: int = 0,
    overwrite: bool = False,
) -> Split:
    """Write train.jsonl, validation.jsonl and test.jsonl in the folder `out`, keeping the rooms' order."""
    _check_shares(validation, test)
    folder = Path(out)
    if folder.is_file():
        raise TutoriumError(f"{out} is a file. Name a folder for the three parts.")
    files = {part: folder / f"{part}.jsonl" for part in PARTS}
    for path in files.values():
        keep_apart(rooms, path)
        vacant(path, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=folder) as spool, ExitStack() as stack:
        ties = []
        for room in read_rooms(rooms):
            ties.append(Ties.of(room))
            spool.write(room.to_line())
        groups, by_room = kin_groups(ties)
        shares = {"test": test, "validation": validation}
        parts = _deal(ties, groups, shares, seed)
        counts = Counter(parts)
        if not ties:
            raise TutoriumError("There are no rooms to split.")
        if any(share and not counts[part] for part, share in shares.items()):
            raise TutoriumError(
                f"Too few rooms or topics to fill every part: the {len(ties)} rooms form {len(groups)} "
                "group(s) that must stay together. Add rooms on other topics, or pass --validation 0."
            )
        drafts = {part: stack.enter_context(new_file(path, overwrite)) for part, path in files.items()}
        writers = {part: stack.enter_context(draft.open("wb")) for part, draft in drafts.items()}
        spool.seek(0)
        for part, line in zip(parts, spool, strict=True):
            writers[part].write(line)
    sources: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(PARTS, 0))
    for tie, part in zip(ties, parts, strict=True):
        sources[tie.source][part] += 1
    sizes = {part: counts[part] for part in PARTS}
    return Split(files=files, rooms=sizes, sources=sources, groups=len(groups), by_room=by_room)


def hold_out(rooms: list[Room], share: float, seed: int) -> tuple[list[Room], list[Room]]:
    """The rooms (kept, held out). Some are always kept, so none are held out if all must stay together."""
    _check_shares(share)
    ties = [Ties.of(room) for room in rooms]
    parts = _deal(ties, kin_groups(ties)[0], {"validation": share}, seed)
    kept = [room for room, part in zip(rooms, parts, strict=True) if part == "train"]
    return kept, [room for room, part in zip(rooms, parts, strict=True) if part != "train"]


def _check_shares(*shares: float) -> None:
    if not (min(shares) >= 0 and sum(shares) < 1):
        stated = " and ".join(f"{share:g}" for share in shares)
        raise TutoriumError(f"Cannot hold out {stated} of the rooms. Give shares from 0, in all below 1.")


def _deal(rooms: Sequence[Ties], groups: list[list[int]], shares: dict[str, float], seed: int) -> list[str]:
    """Each room's part. The draw rests on the seed and the rooms themselves, never on their order."""

    def lot(group: list[int]) -> bytes:
        eldest = min((rooms[at].id, rooms[at].transcript or "") for at in group)
        return hashlib.sha256(f"{seed} {eldest}".encode()).digest()

    sizes = Counter(room.source for room in rooms)
    by_source = defaultdict(list)
    for group in sorted(groups, key=lot):
        # A group of several sources is drawn with the smallest, which has the fewest groups to choose from.
        by_source[min((sizes[rooms[at].source], rooms[at].source) for at in group)[1]].append(group)

    parts = ["train"] * len(rooms)
    spare = len(groups) - 1  # one group is always left to train on
    wanted = [(part, share) for part, share in shares.items() if share]
    for later, (part, share) in zip(reversed(range(len(wanted))), wanted, strict=True):
        drawn: list[list[int]] = []
        due = 0.0  # what rounding leaves due is carried on to the next source
        for candidates in by_source.values():
            due += share * sum(map(len, candidates))
            for group in candidates:
                if parts[group[0]] == "train" and len(group) < 2 * due and len(drawn) < spare - later:
                    drawn.append(group)
                    due -= len(group)
        if not drawn and spare > 0:
            left = (group for found in by_source.values() for group in found if parts[group[0]] == "train")
            drawn = [min(left, key=len)]
        spare -= len(drawn)
        for group in drawn:
            for at in group:
                parts[at] = part
    return parts
