"""Putting an open model and the right prompts together as an agent."""

from tutorium.agents.replies.ensemble import Ensemble
from tutorium.agents.replies.rankers import load_ranker
from tutorium.agents.settings import DEFAULT_THRESHOLD, AgentSettings
from tutorium.agents.students import Students
from tutorium.agents.tutor import Tutor
from tutorium.codebook import read_codebook
from tutorium.errors import TutoriumError
from tutorium.models.folder import ModelSource, Role
from tutorium.models.loading import Models
from tutorium.models.model import Model
from tutorium.progress import note
from tutorium.prompts.prompts import DEFAULT_WINDOW, Prompts, read_templates

UNTUNED = {
    "tutor": "The tutor, {}, is not tuned for this. A small untuned model judges at chance.",
    "student": "The students' model, {}, is not tuned for this. A small untuned model talks poorly.",
}


class Cast(Models):
    """`async with Cast(settings) as cast`, then ask it for the agents that the job needs."""

    settings: AgentSettings

    async def tutor(self, name: str | None = None) -> Tutor:
        ranker = load_ranker(self.settings.ranker) if self.settings.candidates > 1 else None
        model, source = await self.open("tutor", name)
        fitted = source.manifest.threshold if source.manifest else None
        threshold = next(
            value for value in (self.settings.threshold, fitted, DEFAULT_THRESHOLD) if value is not None
        )
        trained_on = frozenset(source.manifest.trained_on if source.manifest else ())
        prompts = self._prompts("tutor", model, source)
        ensemble = Ensemble(ranker, self.settings.candidates, tuned=bool(source.manifest)) if ranker else None
        return Tutor(model, prompts, self.settings, threshold, source.label, trained_on, ensemble)

    async def students(self) -> Students:
        model, source = await self.open("student")
        return Students(model, self._prompts("student", model, source), self.settings, source.label)

    def _prompts(self, role: Role, model: Model, source: ModelSource) -> Prompts:
        settings = self.settings
        codebook, templates = read_codebook(settings.codebook), read_templates(settings.prompts)
        if not source.manifest:
            if "smollm" in source.base.lower():
                note(UNTUNED[role].format(source.label))
            prompts = Prompts(codebook, templates, window=settings.window or DEFAULT_WINDOW)
            if tokens := getattr(model, "tokens", None):  # a chat server takes whole words
                prompts.check_words(tokens)
            return prompts.fitted(model.context, model.count)
        prompts = Prompts.trained(source)
        changed = {
            "codebook": settings.codebook and codebook.version != prompts.codebook.version,
            "prompts": settings.prompts and templates != prompts.templates,
            "protocol": role == "tutor"
            and settings.protocol == "stepwise"
            and not prompts.codebook_in_prompt,
        }
        if names := [name for name, differs in changed.items() if differs]:
            raise TutoriumError(
                f"The {role} {source.label} was not trained for this {names[0]} setting. Leave the "
                "setting out, or name another model with --model."
            )
        return prompts.fitted(min(model.context, settings.window or model.context), model.count)
