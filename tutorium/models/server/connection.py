"""From a model's name and some URLs to a model that answers."""

from collections.abc import Sequence
from pathlib import Path

from tutorium.errors import TutoriumError
from tutorium.models.folder import ModelSource, Role
from tutorium.models.model import RETRIES, TIMEOUT
from tutorium.models.server.address import api_root
from tutorium.models.server.catalogue import Card, find_card, list_models, ollama_context, plays, sole_source
from tutorium.models.server.chat import ChatModel
from tutorium.models.server.endpoint import Endpoint
from tutorium.models.server.replicas import Replicas
from tutorium.models.server.vllm import VllmModel
from tutorium.models.tokens import ChatTokenizer
from tutorium.progress import note

USUAL_CONTEXT = 32768  # for a server that doesn't state its own


async def connect(
    source: ModelSource | None, urls: Sequence[str], *, timeout: float = TIMEOUT, retries: int = RETRIES
) -> VllmModel | ChatModel:
    """The model on these replicas. With no source, the one model or adapter that they have."""
    if not urls:
        raise TutoriumError("No server was named. Give its URL with --server.")
    endpoints = [Endpoint(url) for url in dict.fromkeys(map(api_root, urls))]
    replicas = Replicas(endpoints, timeout, retries)
    try:
        found = []
        for endpoint in endpoints:
            cards = await list_models(endpoint, timeout)
            source = source or sole_source(cards, endpoint.url)
            card = find_card(source, cards, endpoint.url)
            base = next((other for other in cards if other.id == card.parent), card)
            base.context = base.context or await ollama_context(endpoint, card)
            found.append((card, base))
        if len({(card.id, card.owned_by == "vllm") for card, _ in found}) > 1:
            raise TutoriumError("These servers differ in kind or in the model's name. Start them all alike.")
        assert source
        return _model(source, *found[0], min(base.context or USUAL_CONTEXT for _, base in found), replicas)
    except BaseException:
        await replicas.close()
        raise


async def offered_source(
    url: str, role: Role, named: ModelSource | None, default: ModelSource
) -> ModelSource:
    """Who plays a role on this server: the named model if it can, or else what the server has for it.

    Where the named folder lacks the role, that is the default model if it is served, and otherwise the base.
    """
    if named and plays(named, role):
        return named
    endpoint = Endpoint(api_root(url))
    try:
        cards = await list_models(endpoint, TIMEOUT)
    finally:
        await endpoint.close()
    if named:
        if default.served_name in (card.id for card in cards):
            return default
        cards = [card for card in cards if not card.parent]
    return sole_source(cards, endpoint.url, role)


def _model(
    source: ModelSource, card: Card, base: Card, context: int, replicas: Replicas
) -> VllmModel | ChatModel:
    if card.owned_by != "vllm":
        return ChatModel(source, card.id, context, replicas)
    name = source.base if source.adapter or Path(source.base).is_dir() else base.root or base.id
    try:
        return VllmModel(source, card.id, context, ChatTokenizer(name), replicas)
    except TutoriumError:
        if source.manifest or source.adapter:  # it was trained on exact token ids
            raise
    note(f"The tokenizer of {name} can't be loaded here, so vLLM gets chat messages, which is slower.")
    return ChatModel(source, card.id, context, replicas, seeded=False)
