from contextlib import contextmanager, nullcontext

import pytest

import tutorium
from tests.fake_server import fake_server  # noqa: F401
from tutorium.codebook import DEFAULT_FILE, read_codebook
from tutorium.errors import TutoriumError
from tutorium.models.folder import DEFAULT_BASE
from tutorium.recipes.ledger import Ledger
from tutorium.recipes.recipe import SHIPPED, Recipe

SPLIT = "[steps.split]\nfrom = 'starter:train'\n"
TRAIN = "[steps.train]\nfrom = 'starter:train'\n"
SMALL_RECIPE = """
[steps.rooms]
do = "simulate"
server = "{url}"
rooms = {rooms}
turns = 3

[steps.tutor]
do = "train"
from = ["@rooms", "short.jsonl"]
base = '{base}'
method = "sft"
rank = {rank}

[steps.after]
do = "evaluate"
from = "starter:test"
model = "@tutor"
limit = 1
labels-only = true
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "recipe.toml").write_text(text)
        return tmp_path / "recipe.toml"

    return write


def test_a_recipe_runs_once_and_then_redoes_only_what_changed(cli, write, fake_server, short, tiny, tmp_path):  # noqa: F811
    tutorium.write_rooms(short[:2], tmp_path / "short.jsonl")
    values, out = {"url": fake_server("chat").url, "base": tiny, "rooms": 2, "rank": 2}, tmp_path / "run"

    def run(*flags, **changes):
        return cli("run", write(SMALL_RECIPE.format(**values | changes)), "--out", out, *flags)

    status, table, _ = run()
    assert (status, "after" in table, (out / "report.html").exists()) == (0, True, True)
    assert run(url=fake_server("chat").url)[2].count("finished before") == 3
    assert "Step tutor: its rank has changed" in run(rank=4)[2]
    assert "Step tutor: its input has changed" in run(rooms=3)[2]
    assert len(list(tutorium.read_rooms(out / "rooms.jsonl"))) == 3
    status, _, log = run("--overwrite", rooms=3)
    assert (status, log.count("finished before")) == (0, 1)


def test_a_review_pauses_the_run(write, tmp_path):
    recipe = write('[steps.filter]\nfrom = "starter:test"\n[steps.review]\nfrom = "@filter"\n')
    result = tutorium.run(recipe, tmp_path / "run")
    assert (result.finished, result.report) == (["filter"], None)
    assert f"tutorium view {tmp_path / 'run/filter.jsonl'}" in result.paused


def test_a_step_frees_its_own_server(write, fake_server, monkeypatch, tmp_path):  # noqa: F811
    events = []

    @contextmanager
    def serving(models, flags, gpus, log):
        events.append((models, flags, gpus))
        yield fake_server("chat", model="big").url
        events.append("freed")

    monkeypatch.setattr("tutorium.models.serve.serving", serving)
    step = "do = 'simulate'\nmodel = 'big'\nrooms = 1\nturns = 1\nserve = { gpus = [0, 1], flags = ['-x'] }\n"
    tutorium.run(write(f"[steps.one]\n{step}[steps.two]\n{step}"), tmp_path / "run")
    assert events == [(["big"], ("-x",), (0, 1)), "freed"] * 2


@pytest.mark.parametrize("name", [path.stem for path in SHIPPED.glob("*.toml")] + ["template"])
def test_a_shipped_recipe_passes_a_dry_run_that_writes_nothing(cli, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("init", "--like", name)
    status, plan, _ = cli("run", "recipe.toml", "--dry-run")
    assert (status, "train" in plan) == (0, True)
    assert [path.name for path in tmp_path.iterdir()] == ["recipe.toml"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[steps.a]\ndo = 'simulat'", "step a: a step can't do 'simulat'. Did you mean 'simulate'"),
        ("[steps.simulate]\nturn = 3", "step simulate: there is no setting 'turn'. Did you mean 'turns'"),
        ("[steps.train]\nfrom = '@rooms'", "no earlier step is named 'rooms'"),
        (f"{SPLIT}test = '20%'", "step split: test: Input should be a valid number"),
        (
            f"{SPLIT}[steps.train]\nfrom = '@split/train'\n[steps.evaluate]\nfrom = 'starter:train'",
            "also trained on",
        ),
        (
            f"{SPLIT}[steps.train]\nfrom = '@split/train'\nvalidation_rooms = '@split/test'\n"
            "[steps.evaluate]\nfrom = '@split/test'",
            "also trained on",
        ),
        ("[steps.train]", "train needs `from`"),
        ("[steps.train]\nfrom = 'starter:tset'", "Did you mean 'starter:test'"),
        (f"{TRAIN}dpo = {{ betta = 0.2 }}", "no field 'betta'. Did you mean 'beta'"),
        (f"{TRAIN}base = './nope'", "nope, which can't be found"),
        (f"{TRAIN}[steps.export]\nfrom = '@train'\nas = 'csv'", "step train makes none"),
        ("[steps.compare]\narms = ['mine=nudges.py:invite']", "nudges.py, which can't be found"),
        ("[steps.compare]\narms = ['sft=@tutor']", "no earlier step is named 'tutor'"),
        ("[steps.train]\nfrom = 'a.jsonl'\n[steps.evaluate]\nfrom = 'b/../a.jsonl'", "also trained on"),
        ("[steps.split]\nfrom = 'starter:train'\n[steps.train]\nfrom = '@split'", "name a part of the split"),
        ("[steps.a]\ndo = “simulate”", "straight quotes"),
        ("[steps.train]\nfrom = 'nowhere.jsonl'", "nowhere.jsonl, which can't be found"),
        (
            "[steps.split]\nfrom = 'starter:train'\n[steps.train]\nfrom = 'starter:train'\n"
            "[steps.evaluate]\nfrom = '@split/test'",
            "which are also trained on",
        ),
    ],
)
def test_a_mistake_is_named_before_anything_runs(write, tmp_path, text, message):
    with pytest.raises(TutoriumError, match=message):
        tutorium.run(write(text), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_own_codebook_gets_the_base_and_reaches_the_report(write, fake_server, monkeypatch, tmp_path):  # noqa: F811
    served = []
    url = fake_server("chat", model=DEFAULT_BASE).url
    monkeypatch.setattr(
        "tutorium.models.serve.serving", lambda models, *_, log: nullcontext(served.extend(models) or url)
    )
    (tmp_path / "ours.toml").write_text(DEFAULT_FILE.read_text().replace('name = "', 'name = "Our ', 1))
    recipe = write("[steps.simulate]\nrooms = 1\nturns = 2\ncodebook = 'ours.toml'\nserve = {}\n")
    assert (
        read_codebook(tmp_path / "ours.toml").version
        in tutorium.run(recipe, tmp_path / "run").report.read_text()
    )
    assert served == [DEFAULT_BASE]


def test_arms_are_found_from_the_recipe_and_known_by_their_content(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tutor").mkdir()
    (nudges := tmp_path / "nudges.py").write_text("def invite(room): pass")
    arms = ["a=./tutor", "b=tutor", "c=./tutor@http://gpu1:8000", "nudges.py:invite"]
    recipe = Recipe(write(f"[steps.compare]\nmodel = 'big'\narms = {arms}").name)
    assert (recipe.steps["compare"].options["arms"], recipe.missing) == (arms, [])
    (ledger := Ledger(tmp_path)).note(recipe.steps["compare"], finished=True)
    nudges.write_text("def invite(room): return 'Why?'")
    assert ledger.changed(recipe.steps["compare"]) == ["arms"]
