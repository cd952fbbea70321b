import json
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.web import samples
from tests.web.samples import MARKUP
from tutorium import TutoriumError, report
from tutorium.codebook import default_codebook
from tutorium.evaluation.scores import score
from tutorium.web.report import corpus_sections, run_sections
from tutorium.web.report.blocks import Chart, Table
from tutorium.web.report.charts import histograms
from tutorium.web.report.page import SECTIONS
from tutorium.web.report.subject import Corpus, Subject


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "run"
    (folder / "train").mkdir(parents=True)
    history = {
        "sft": [{"step": 1, "loss": 2.0}, {"step": 2, "loss": 1.0}, {"step": 2, "validation_loss": 1.5}],
        "dpo": [],
    }
    (folder / "train" / "history.json").write_text(json.dumps(history))
    predicted = samples.uniforms()
    predicted.messages[5].judgment.stage = 2
    scores = score([samples.uniforms(), samples.fork()], [predicted, samples.fork()], bertscore=False)
    (folder / "tuned.scores.json").write_text(scores.model_dump_json())
    return folder


def blocks(section, rooms, run=None):
    codebook = default_codebook()
    return list(section(Subject(Corpus(rooms, codebook), None, run, codebook)))


def points(chart, trace=0):
    return dict(zip(*(chart.figure["data"][trace][axis] for axis in "xy"), strict=True))


def headings(path):
    return re.findall(r'<h2 class="wide">(.+?)</h2>', path.read_text(encoding="utf-8"))


def test_the_corpus_charts_hold_the_rooms_figures():
    flow, promotion = blocks(corpus_sections.stage_flow, samples.uniforms())  # stages 1 2 2 2 3
    assert (points(flow, 0)[0], points(flow, 1)[50], points(flow, 2)[100]) == (100, 100, 100)
    assert promotion.figure["data"][0]["z"][:2] == [[0, 25, 0, 0, 0], [0, 50, 25, 0, 0]]
    [coverage] = blocks(corpus_sections.issue_coverage, samples.uniforms())
    assert points(coverage, 1)["2.4 groupthink"] == 2 and "2.3, 2.5" in coverage.caption
    when, stage, why = blocks(corpus_sections.intervention_timing, samples.uniforms())
    assert list(points(when).values()) == [0, 0, 100, 100, 0]
    assert points(stage, 1) == {"Exploration": pytest.approx(200 / 3)}
    assert points(why) == {"uncritical": 2}


def test_each_table_of_statistics_stands_in_one_section():
    def titles(section):
        return [
            each.title.partition(":")[0]
            for each in blocks(section, samples.uniforms())
            if isinstance(each, Table)
        ]

    assert titles(corpus_sections.statistics) == ["Corpus", "Stages", "Tutor"]
    assert titles(corpus_sections.realism) == ["Students"]


def test_a_histogram_keeps_its_outliers():
    figure = histograms({"a": Counter({1: 500, 3: 499, 900: 1})}, "", "")
    assert points(Chart("", "", figure)) == {"1": 50, "2": 0, "3+": pytest.approx(50)}


def test_a_runs_charts_hold_its_losses_and_confusions(run):
    [sft] = blocks(run_sections.losses, samples.uniforms(), run)
    assert (sft.title, points(sft, 0), points(sft, 1)) == ("train: SFT", {1: 2, 2: 1}, {2: 1.5})
    stages = blocks(run_sections.confusions, samples.uniforms(), run)[1].figure["data"][0]
    assert stages["text"][stages["y"].index("Integration")][stages["x"].index("Exploration")] == "1"


def test_scores_on_different_rooms_are_not_set_side_by_side(run):
    (run / "same.scores.json").write_text((run / "tuned.scores.json").read_text())
    (run / "other.scores.json").write_text(
        score(samples.fork(), samples.fork(), bertscore=False).model_dump_json()
    )
    charts = [
        each for each in blocks(run_sections.results, samples.uniforms(), run) if isinstance(each, Chart)
    ]
    tutors = [
        {trace["name"] for trace in chart.figure["data"]} & {"tuned", "same", "other"} for chart in charts
    ]
    assert sorted(tutors, key=len) == [{"other"}, {"tuned", "same"}]


def test_sections_with_nothing_to_show_are_left_out(tmp_path):
    unlabelled = report(samples.bridges(), tmp_path / "unlabelled.html")
    assert headings(unlabelled) == ["Corpus", "Participation", "Realism", "Sample rooms"]
    empty = samples.bridges().model_copy(update={"messages": [], "students": []})
    assert headings(report(iter([empty]), tmp_path / "empty.html")) == ["Corpus", "Sample rooms"]


def test_mistakes_are_named_and_nothing_is_overwritten(cli, corpus, run, tmp_path):
    out = tmp_path / "report.html"
    with pytest.raises(TutoriumError, match="no rooms"):
        report([], out)
    assert "not a folder" in cli("report", corpus, "--out", out, "--run", corpus)[2]
    (run / "bad.scores.json").write_text("{}")
    assert "bad.scores.json: rooms" in cli("report", corpus, "--out", out, "--run", run)[2]
    assert cli("report", corpus, "--out", out, "--human", corpus)[0] == 0
    assert "already exists" in cli("report", corpus, "--out", out)[2]


def test_it_works_offline_keeps_markup_as_text_and_saves_svg(page, run, tmp_path):
    rooms = [samples.marked_up(), samples.uniforms()]
    path = report(rooms, tmp_path / "report.html", human=samples.bridges(), run=run, title=MARKUP)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.context.set_offline(True)
    page.goto(path.as_uri())
    expect(page.locator(".plot:has(.main-svg)")).to_have_count(page.locator(".chart").count())
    expect(page.locator("h2")).to_have_text([name for name in SECTIONS if name in headings(path)])
    assert {"Results", "Training", "Confusions", "Metacognition"} <= set(headings(path))
    for selector in ("h1", "summary b", ".message .text", "#intervention-timing .xtick:has-text('injected')"):
        expect(page.locator(selector).first).to_have_text(MARKUP)
    assert page.evaluate("!window.injected && !document.querySelector('.injected, .plot a')")
    assert (requests, complaints) == ([path.as_uri()], [])

    with page.expect_download() as download:
        page.locator("#stage-flow button").first.click()
    assert download.value.suggested_filename == "where-groups-are.svg"
    assert "Exploration" in ElementTree.parse(download.value.path()).getroot().itertext()
