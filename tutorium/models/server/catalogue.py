"""What a server offers, and which of that the user means."""

import asyncio
import shlex
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from pydantic import AliasChoices, AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from tutorium.errors import TutoriumError, suggest
from tutorium.models.folder import ModelSource, Role, find_model
from tutorium.models.server.endpoint import BadReply, Endpoint, Fault, Refusal, Unreachable
from tutorium.models.server.replicas import pause, stop_if_final

LISTING_TIMEOUT = 4.0  # seconds for one attempt; none starts after twice that
OLLAMA_CONTEXT = 4096  # its smallest default


class Card(BaseModel):
    """An entry of `/v1/models`."""

    id: str
    owned_by: str | None = None
    root: str | None = None  # vLLM: the name or path that it was loaded from
    parent: str | None = None  # vLLM: the base of an adapter
    context: int | None = Field(
        default=None,
        validation_alias=AliasChoices(
            "max_model_len", "context_length", "context_window", AliasPath("meta", "n_ctx")
        ),
    )


async def list_models(endpoint: Endpoint, timeout: float) -> list[Card]:
    """Empty if the server keeps no list."""
    deadline = time.monotonic() + 2 * LISTING_TIMEOUT
    for attempt in count():
        try:
            reply = await endpoint.send("models", None, min(timeout, LISTING_TIMEOUT))
            with suppress(ValidationError):
                return TypeAdapter(list[Card]).validate_python(reply.get("data"))
            raise BadReply("the reply is not a list of models")
        except Refusal as refusal:
            if refusal.status not in (404, 405):
                stop_if_final(endpoint, refusal)
            break
        except Fault as fault:
            wait = pause(fault, attempt)
            if attempt >= (2 if isinstance(fault, Unreachable) else 6) or time.monotonic() + wait > deadline:
                raise TutoriumError(
                    f"No model server answers at {endpoint.url} ({fault}). Check the URL, or start one with "
                    "`tutorium serve` and wait until it is ready."
                ) from None
            await asyncio.sleep(wait)
    return []


async def ollama_context(endpoint: Endpoint, card: Card) -> int | None:
    """None if this is not Ollama, which tells a model's context only while that is loaded."""
    if ":" in card.id:  # as in all of its names
        with suppress(Fault, Refusal, LookupError, TypeError, AttributeError):
            reply = await endpoint.send(f"{endpoint.url.removesuffix('/v1')}/api/ps", None, LISTING_TIMEOUT)
            loaded = {model["name"]: model.get("context_length") for model in reply["models"]}
            return loaded.get(card.id) or OLLAMA_CONTEXT
    return OLLAMA_CONTEXT if card.owned_by == "library" else None


def sole_source(cards: list[Card], url: str, role: Role | None = None) -> ModelSource:
    """What the server was started for: its one adapter (for the role), or else its one model."""
    adapters = [card for card in cards if card.parent and plays(_source(card, url), role)]
    offered = adapters or [card for card in cards if not card.parent]
    if not offered:
        raise TutoriumError(f"The server at {url} lists no models. Check the URL, or name one with --model.")
    if len({(card.owned_by == "vllm" and card.root) or card.id for card in offered}) > 1:
        names = ", ".join(sorted(_source(card, url).name for card in offered)[:12])
        raise TutoriumError(f"The server at {url} has several models. Name one with --model: {names}.")
    return _source(offered[0], url)


def plays(source: ModelSource, role: Role | None) -> bool:
    return role is None or source.manifest is None or role in source.manifest.roles


def find_card(source: ModelSource, cards: list[Card], url: str) -> Card:
    name = source.served_name
    by_id = {card.id: card for card in cards}
    for alias in (name, f"{name}:latest", f"models/{name}"):
        if alias in by_id:
            return by_id[alias]
    serve = f"`tutorium serve {shlex.quote(source.name)}`"
    if source.adapter:  # never its base, nor the same folder under a name that says nothing of its weights
        raise TutoriumError(f"The server at {url} lacks the present weights of {source.name}. Run {serve}.")
    for card in cards:
        if not card.parent and card.root in (name, str(Path(name).resolve())):
            return card
    if cards:
        start = f" Or start it with {serve}." if cards[0].owned_by == "vllm" else ""
        raise TutoriumError(f"The server at {url} has no model '{name}'. {suggest(name, by_id)}{start}")
    return Card(id=name)


def _source(card: Card, url: str) -> ModelSource:
    """The folder that vLLM loaded if this machine can read it, and otherwise a bare name."""
    source = None
    with suppress(OSError, TutoriumError):
        if card.owned_by == "vllm" and card.root and Path(card.root).is_dir():
            source = find_model(card.root)
            if not card.parent or source.served_name == card.id:
                return source
    if card.parent and card.id.startswith("tutorium-"):
        raise TutoriumError(
            f"The server at {url} has a trained folder, {card.root}, that is missing here or has changed "
            "since. Its prompts are needed: give a copy as --model, or start `tutorium serve` again."
        )
    if source:  # an adapter that was served by hand, under a name that says nothing of its weights
        return replace(source, name=card.id, base=card.id, adapter=None)
    return ModelSource(card.id, card.id)
