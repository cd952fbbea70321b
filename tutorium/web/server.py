"""The viewer's HTTP interface: static pages, and JSON for them alone."""

import threading
from collections.abc import Awaitable, Callable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from tutorium.codebook import Codebook
from tutorium.datasets.reviews import Decision, Mode
from tutorium.errors import TutoriumError
from tutorium.web.catalogue import FACETS, Catalogue
from tutorium.web.queue import ReviewQueue

STATIC = Path(__file__).with_name("static")
PAGE = 50  # rooms
MENU = 300  # values of one facet; the search box reaches the rest
READ_SECONDS = 0.1  # of indexing for each request, so that the first page never waits for the last room
LOOPBACK = {"127.0.0.1", "localhost"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
Count = Annotated[int, Query(ge=0)]


def from_another_site(request: Request) -> bool:
    host = request.headers.get("host", "")
    if host.partition(":")[0] not in LOOPBACK:  # a site can point its own name at 127.0.0.1
        return True
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return True
    # A link from elsewhere may open the page, which holds no data until its own script asks.
    return request.url.path != "/" and request.headers.get("sec-fetch-site", "none") not in (
        "none",
        "same-origin",
    )


def make_app(catalogue: Catalogue, codebook: Codebook, reviews: Path | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(directory=STATIC))
    queues = [ReviewQueue(file, codebook, reviews) for file in catalogue.files]
    lock = threading.Lock()  # requests run in threads, and each may extend the catalogue

    def queue(file: int) -> ReviewQueue:
        if file >= len(queues):
            raise TutoriumError("That file is not being viewed.")
        return queues[file]

    @app.middleware("http")
    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        if from_another_site(request):
            return JSONResponse({"error": "The viewer answers only its own pages."}, 403, HEADERS)
        response = await respond(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(TutoriumError)
    def refuse(_: Request, error: TutoriumError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return JSONResponse(
            {"error": f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}"}, 400
        )

    @app.get("/")
    def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/setup")
    def setup() -> dict[str, Any]:
        return {"files": [file.name for file in catalogue.files], "codebook": codebook.model_dump()}

    @app.get("/api/rooms")
    def rooms(request: Request, q: str = "", page: Count = 0, since: int | None = None) -> Response:
        chosen = {facet: value for facet in FACETS if (value := request.query_params.get(facet))}
        with lock:
            reading = not catalogue.read(READ_SECONDS)
            state = {"version": catalogue.version, "reading": reading}
            if since == catalogue.version:
                return JSONResponse(state)
            found, offered = catalogue.search(q, chosen)
            faults = [fault for file in catalogue.files for fault in file.faults]
            pages = max(1, -(-len(found) // PAGE))
            page = min(page, pages - 1)
            listing = {
                "total": sum(len(file.entries) for file in catalogue.files),
                "found": len(found),
                "page": page,
                "pages": pages,
                "rows": [entry.row for entry in found[page * PAGE : (page + 1) * PAGE]],
                "facets": {facet: counts.most_common(MENU) for facet, counts in offered.items()},
                "faults": {"count": len(faults), "first": faults[:3]},
            }
        return JSONResponse(state | listing)

    @app.get("/api/room")
    def room(file: Count, key: str) -> Response:
        with lock:
            return Response(catalogue.find(file, key).load().to_line(), media_type="application/json")

    @app.get("/api/related")
    def related(file: Count, key: str) -> dict[str, Any]:
        with lock:
            reading = not catalogue.read(READ_SECONDS)
            found = islice(catalogue.related(catalogue.find(file, key)), PAGE)
            return {"reading": reading, "rooms": [entry.row | {"relation": how} for how, entry in found]}

    @app.get("/api/review")
    def next_to_review(file: Count, reviewer: str, mode: Mode, skipped: Count = 0) -> dict[str, Any]:
        with lock:
            return queue(file).next(reviewer.strip(), mode, skipped)

    @app.post("/api/review")
    def decide(file: Count, decision: Decision) -> dict[str, bool]:
        with lock:
            queue(file).save(decision)
        return {"saved": True}

    return app
