"""What the runner, in this process or on a cluster, asks of any work on rooms."""

from collections.abc import Iterator
from typing import Any, Protocol

from tutorium.room import Room


class Job(Protocol):
    """A kind of work on rooms, with its models open."""

    name: str  # the key under which its rooms record it in `origin.settings`
    record: dict[str, Any]  # everything that shapes their content
    rooms_at_once: int

    def ids(self) -> list[str]: ...

    def starts(self) -> Iterator[Room]:
        """Each room as it is before the work."""

    async def work(self, start: Room, attempt: int) -> Room: ...

    def check(self, room: Room) -> None:
        """Refuse a finished room that this job would not have made, beyond what `record` shows."""
