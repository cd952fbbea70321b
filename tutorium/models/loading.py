"""From the user's flags to an open model for each role."""

from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Literal

from pydantic import Field

from tutorium.errors import TutoriumError
from tutorium.models.folder import ModelSource, Role, default_models, find_model
from tutorium.models.model import RETRIES, TIMEOUT, Model
from tutorium.settings import Name, Settings, Several

EMBEDDED_ROOMS, SERVED_ROOMS = 32, 256


class ModelSettings(Settings):
    model: Name[str | None] = Field(
        None, description="A Hugging Face name, a model folder or a trained folder."
    )
    server: Several[str] = Field((), description="A vLLM or OpenAI-compatible URL. Repeat for replicas.")
    tutor_model: Name[str | None] = Field(None, description="The model for the tutor alone.")
    tutor_server: Several[str] = Field((), description="The server for the tutor alone.")
    student_model: Name[str | None] = Field(None, description="The model for the students alone.")
    student_server: Several[str] = Field((), description="The server for the students alone.")
    concurrency: int | None = Field(
        None, ge=1, description=f"Rooms at once: {EMBEDDED_ROOMS} embedded and {SERVED_ROOMS} on a server."
    )
    device: str | None = Field(None, description="Where an embedded model runs: cpu, cuda:1, mps.")
    dtype: Literal["float32", "bfloat16"] | None = Field(None, description="By default, the faster here.")
    cache_mb: int = Field(4096, ge=1, description="What an embedded model may spend on cached prefixes.")
    timeout: float = Field(
        TIMEOUT, gt=0, description="Seconds for one request, its wait in the queue included."
    )
    retries: int = Field(RETRIES, ge=0, description="Further attempts after a request fails.")

    def default_model(self, role: Role) -> str:
        return default_models()[role]

    def urls(self, role: Role) -> tuple[str, ...]:
        return getattr(self, f"{role}_server") or self.server

    def rooms_at_once(self, *roles: Role) -> int:
        return self.concurrency or (SERVED_ROOMS if all(map(self.urls, roles)) else EMBEDDED_ROOMS)


class Models(AsyncExitStack):
    """Opens each model once, however many roles use it, and closes them all on leaving."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.settings = settings
        self._open: dict[tuple[ModelSource | None, tuple[str, ...]], tuple[Model, ModelSource]] = {}
        self._scheduler: Any = None

    async def open(self, role: Role, name: str | None = None) -> tuple[Model, ModelSource]:
        """The role's model, or the named one on the role's back end."""
        name = name or getattr(self.settings, f"{role}_model")
        urls = self.settings.urls(role)
        source = find_model(name) if name else await self._shared_source(role, urls)
        if source.manifest and role not in source.manifest.roles:
            raise TutoriumError(
                f"{source.name} was not trained as a {role}. Train it with --role {role}, or name another."
            )
        return await self._opened(source, urls)

    def load_weights(self) -> None:
        """Now, rather than at the first request, so that the time isn't counted as work."""
        for model, _ in self._open.values():
            getattr(model, "engine", None)

    async def _shared_source(self, role: Role, urls: tuple[str, ...]) -> ModelSource:
        """What --model, or else the server, offers. A role that a trained folder lacks gets the default."""
        default = find_model(self.settings.default_model(role))
        if urls:
            from tutorium.models.server.connection import offered_source

            named = find_model(self.settings.model) if self.settings.model else None
            return await offered_source(urls[0], role, named, default)
        source = find_model(self.settings.model) if self.settings.model else default
        return default if source.manifest and role not in source.manifest.roles else source

    async def _opened(self, source: ModelSource, urls: tuple[str, ...]) -> tuple[Model, ModelSource]:
        if (source, urls) not in self._open:
            model = await self._served(source, urls) if urls else self._embedded(source)
            self.push_async_callback(model.close)
            self._open[source, urls] = model, source
        return self._open[source, urls]

    async def _served(self, source: ModelSource, urls: tuple[str, ...]) -> Model:
        from tutorium.models.server.connection import connect

        return await connect(source, urls, timeout=self.settings.timeout, retries=self.settings.retries)

    def _embedded(self, source: ModelSource) -> Model:
        from tutorium.models.embedded import EmbeddedModel
        from tutorium.models.engine import Scheduler
        from tutorium.models.network import best_device, best_dtype, load_for_inference
        from tutorium.models.tokens import ChatTokenizer

        self._scheduler = self._scheduler or Scheduler()
        tokens, device = ChatTokenizer(source.base), best_device(self.settings.device)
        load = partial(load_for_inference, source, device, best_dtype(device, self.settings.dtype))
        return EmbeddedModel(source.label, tokens, load, self.settings.cache_mb << 20, self._scheduler)
