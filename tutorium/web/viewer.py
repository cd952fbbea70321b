"""Serving the viewer on this computer."""

import mimetypes
import os
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from tutorium.codebook import read_codebook
from tutorium.datasets.reviews import SUFFIX
from tutorium.errors import TutoriumError
from tutorium.files import Paths, StrPath, listed
from tutorium.progress import note
from tutorium.web.catalogue import Catalogue
from tutorium.web.server import make_app

USUAL_PORT = 8642


def view(
    rooms: Paths,
    *,
    port: int | None = None,
    browser: bool = True,
    reviews: StrPath | None = None,
    codebook: StrPath | None = None,
) -> None:
    """Serve pages to read and review room files, until interrupted.

    Without a `port`, the usual one is taken if it is free. `reviews` names the review file, in place of the
    one beside each room file.
    """
    with serving(rooms, port=port, reviews=reviews, codebook=codebook) as url, suppress(KeyboardInterrupt):
        note(f"The viewer is at {url} (Ctrl-C stops it)")
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        while True:
            threading.Event().wait(1)  # Windows can't interrupt an endless wait


@contextmanager
def serving(
    rooms: Paths,
    *,
    port: int | None = None,
    reviews: StrPath | None = None,
    codebook: StrPath | None = None,
) -> Iterator[str]:
    """The viewer's URL, served from a thread for as long as the block runs."""
    # Windows may say text/plain, and browsers then refuse modules.
    mimetypes.add_type("text/javascript", ".js")
    app = make_app(_catalogue(rooms), read_codebook(codebook), Path(reviews) if reviews else None)
    # With a log_config, uvicorn would close the logging handlers of the program that calls us.
    config = uvicorn.Config(app, log_config=None, log_level="warning", lifespan="off", ws="none")
    server = uvicorn.Server(config)
    with _listen(port) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def _catalogue(rooms: Paths) -> Catalogue:
    sources = listed(rooms)
    if not sources or not all(isinstance(source, str | os.PathLike) for source in sources):
        raise TutoriumError(
            "The viewer reads room files. Save the rooms with `write_rooms`, and give the path."
        )
    # `*.jsonl` matches the review files too.
    catalogue = Catalogue([source for source in sources if not str(source).endswith(SUFFIX)] or sources)
    for file in catalogue.files:
        if file.path.is_dir():
            raise TutoriumError(f"{file.name} is a folder. Name the room files in it.")
        file.read(deadline=0)  # one line, to refuse a file of another kind here and now
        if file.faults:
            raise TutoriumError(file.faults[0])
    return catalogue


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(0)
        raise TutoriumError(f"Can't listen on port {port} ({error}). Choose another --port.") from None
