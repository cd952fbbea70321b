"""`tutorium serve`."""

from itertools import takewhile
from typing import Annotated

import typer

from tutorium.models.server.address import HOST, PORT

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True})
def serve(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL | VLLM_FLAG",
            help="A model, or trained folders on one base. All from the first unknown flag on goes to vLLM.",
        ),
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="The same as MODEL.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = PORT,
    host: Annotated[str, typer.Option(help="Any address but loopback needs VLLM_API_KEY.")] = HOST,
    vllm: Annotated[str | None, typer.Option(help="The vllm program, if not in $VLLM or on PATH.")] = None,
) -> None:
    """Start vLLM with the right flags for a model or trained folders."""
    from tutorium.models import serve as launcher

    words = words or []
    models = list(takewhile(lambda word: not word.startswith("-"), words))
    launcher.serve([*models, *(model or [])], words[len(models) :], host=host, port=port, vllm=vllm)
