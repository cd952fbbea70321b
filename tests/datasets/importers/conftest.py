import openpyxl
import pytest

from tutorium import import_rooms, read_rooms


@pytest.fixture
def imported(tmp_path):
    """Import a file of the given text, or a workbook of the given rows. Gives (rooms, summary)."""

    def run(content, name="chat.csv", **options):
        path = tmp_path / name
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(path)
        summary = import_rooms(path, tmp_path / "rooms.out", overwrite=True, **options)
        return list(read_rooms(tmp_path / "rooms.out")), summary

    return run


@pytest.fixture
def said():
    return lambda room: [(message.speaker, message.role, message.text) for message in room.messages]
