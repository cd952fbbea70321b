"""Putting the sections into one HTML file that needs no network."""

import base64
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from datetime import date
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from tutorium.codebook import Codebook, read_codebook
from tutorium.datasets.rooms import Rooms, keep_apart
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, existing, vacant, write_text
from tutorium.web.report import comparison_section, corpus_sections, discourse_sections, run_sections
from tutorium.web.report.blocks import Block
from tutorium.web.report.subject import Corpus, Subject

# In the order shown. To add a section, write a function that yields its blocks, and name it here.
SECTIONS: dict[str, Callable[[Subject], Iterable[Block]]] = {
    "Results": run_sections.results,
    "Comparison": comparison_section.comparisons,
    "Training": run_sections.losses,
    "Confusions": run_sections.confusions,
    "Corpus": corpus_sections.statistics,
    "Stage flow": corpus_sections.stage_flow,
    "Issue coverage": corpus_sections.issue_coverage,
    "Intervention timing": corpus_sections.intervention_timing,
    "Participation": corpus_sections.participation,
    "Metacognition": corpus_sections.metacognition,
    "Realism": corpus_sections.realism,
    "Talk moves": discourse_sections.talk_moves,
    "Dialogue acts": discourse_sections.dialogue_acts,
    "Tutoring strategy": discourse_sections.strategy,
    "Sample rooms": corpus_sections.sample_rooms,
}
SCRIPTS = ("static/dom.js", "static/codebook.js", "static/chat.js", "report/report.js")
STYLES = ("static/base.css", "static/chat.css", "report/report.css")


def report(
    rooms: Rooms,
    out: StrPath,
    *,
    human: Rooms | None = None,
    run: StrPath | None = None,
    title: str | None = None,
    codebook: StrPath | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a report on the rooms, beside the `human` ones if given, and on the results in a `run` folder."""
    keep_apart([rooms, human or ()], out)
    path = vacant(out, overwrite)
    if run is not None and not existing(run).is_dir():
        raise TutoriumError(f"{run} is not a folder. Name the folder that `tutorium run` wrote.")
    scheme = read_codebook(codebook)
    subject = Subject(
        corpus=_corpus(rooms, scheme),
        human=None if human is None else _corpus(human, scheme),
        run=None if run is None else Path(run),
        codebook=scheme,
    )
    sections = {name: blocks for name, section in SECTIONS.items() if (blocks := list(section(subject)))}
    # The viewer's modules draw the sample rooms too. Joined in order, they need no imports.
    script = re.sub(r"^import [^;]+;\n", "", "\n".join(map(_asset, SCRIPTS)), flags=re.MULTILINE)
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = template.from_string(_asset("report/report.html")).render(
        title=title or (f"Run: {subject.run.resolve().name}" if subject.run else "Corpus report"),
        facts=[_names(rooms), _names(human) and f"beside {_names(human)}", scheme.version, date.today()],
        sections=sections,
        codebook=scheme.model_dump(),
        style="\n".join(map(_asset, STYLES)),
        icon=_asset("static/icon.svg"),
        plotly=plotly,
        script=script,
        hashes=[
            base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in (plotly, script)
        ],
    )
    write_text(path, page, overwrite)
    return path


def _corpus(rooms: Rooms, codebook: Codebook) -> Corpus:
    corpus = Corpus(rooms, codebook)
    if not corpus.stats.rooms:
        raise TutoriumError(
            f"There are no rooms in {_names(rooms) or 'what was given'}. Name a file with some."
        )
    return corpus


def _names(rooms: Rooms | None) -> str:
    """File names without their folders, which are nobody's business when the report is passed on."""
    sources = rooms if isinstance(rooms, list | tuple) else [rooms]
    return ", ".join(Path(each).name for each in sources if isinstance(each, str | os.PathLike))


def _asset(name: str) -> str:
    return files("tutorium.web").joinpath(name).read_text(encoding="utf-8")
