import json
from xml.etree import ElementTree

import numpy as np
import pytest

import tutorium
from tests.discourse.lessons import lessons, room, say
from tutorium import TutoriumError, write_rooms
from tutorium.discourse.folds import deal_folds
from tutorium.discourse.strategy.alphabet import Alphabet, significant_pairs
from tutorium.discourse.strategy.diagram import draw_strategy
from tutorium.discourse.strategy.fitting import fit_hhmm, fit_hmm, fit_markov
from tutorium.discourse.strategy.model import Forecaster, StrategyModel
from tutorium.discourse.strategy.sequences import Event, dialogue_of
from tutorium.discourse.strategy.settings import StrategySettings

SYMBOLS = ["student: ask", "student: try", "tutor: hint", "tutor: tell"]
TRANSITIONS = np.array([[0.9, 0.1], [0.2, 0.8]])
EMISSIONS = np.array([[0.6, 0.05, 0.3, 0.05], [0.05, 0.4, 0.05, 0.5]])
PLAIN = StrategySettings(label="act", join=False)


def sample(random, length, transitions=TRANSITIONS, emissions=EMISSIONS, subtask="start"):
    state, events = 0, []
    for _ in range(length):
        events.append(Event(SYMBOLS[np.searchsorted(emissions[state].cumsum(), random.random())], subtask))
        state = np.searchsorted(transitions[state].cumsum(), random.random())
    return events


def as_room(dialogue, id="r"):
    parts = [(*event.symbol.split(": "), event.subtask) for event in dialogue]
    return room([say(role, "…", act=act, step=step) for role, act, step in parts], id)


def stepped(count=12, seed=0):
    random = np.random.default_rng(seed)
    stays = ((EMISSIONS, "1"), (EMISSIONS[:, ::-1], "2"))
    return [
        [e for table, step in stays for e in sample(random, 20, emissions=table, subtask=step)]
        for _ in range(count)
    ]


def test_a_markov_models_parameters_are_recovered():
    chain = np.random.default_rng(0).dirichlet([2] * 4, 4)
    model = fit_markov([sample(np.random.default_rng(at), 500, chain, np.eye(4)) for at in range(20)], PLAIN)
    np.testing.assert_allclose(model.transitions, chain, atol=0.04)


def test_an_hmms_parameters_and_number_of_states_are_recovered():
    dialogues = [sample(np.random.default_rng(at), 200) for at in range(40)]
    model = fit_hmm(dialogues, PLAIN.model_copy(update={"states": 2}))
    np.testing.assert_allclose(model.transitions, TRANSITIONS, atol=0.04)
    np.testing.assert_allclose(model.emissions, EMISSIONS, atol=0.04)
    cycle = [
        sample(np.random.default_rng(at), 60, np.roll(np.eye(3), 1, 1), np.eye(4)[[0, 2, 3]])
        for at in range(8)
    ]
    losses = fit_hmm(cycle, PLAIN.model_copy(update={"max_states": 3})).validation
    assert losses[3] < 0.05 < losses[2]


def test_a_hierarchical_models_parameters_are_recovered():
    random = np.random.default_rng(0)
    tables = {"1": EMISSIONS, "2": np.array([[0.8, 0.05, 0.1, 0.05], [0.05, 0.15, 0.05, 0.75]])}
    dialogues = [
        [
            e
            for step in "12"
            for e in sample(random, random.geometric(0.02), emissions=tables[step], subtask=step)
        ]
        for _ in range(150)
    ]
    model = fit_hhmm(dialogues, fit_hmm(dialogues, PLAIN.model_copy(update={"states": 2})))
    transitions = np.array(model.transitions)
    np.testing.assert_allclose(model.emissions, np.concatenate([tables["1"], tables["2"]]), atol=0.05)
    np.testing.assert_allclose(transitions[:2, :2], 0.98 * TRANSITIONS, atol=0.05)
    np.testing.assert_allclose(transitions[:2, 2:].sum(1), 0.02, atol=0.01)
    assert model.start[0] > 0.9


def test_only_dependent_pairs_are_significant_and_they_join_from_the_left():
    random = np.random.default_rng(0)
    assert significant_pairs([sample(random, 2000, np.ones((1, 1)), np.full((1, 4), 0.25))]) == []
    chain = np.array([[0, 0, 1, 0], *[[0.25] * 4] * 3])
    assert significant_pairs([sample(random, 400, chain, np.eye(4))])[0] == ("student: ask", "tutor: hint")
    alphabet = Alphabet(symbols=list("abc"), pairs=[("b", "c"), ("a", "b")])
    assert [seen for seen, _ in alphabet.encode(list(map(Event, "abcbc")))] == [4, 2, 3]
    assert [seen for seen, _ in alphabet.encode([Event("a", "1"), Event("b", "2")])] == [0, 1]


def test_joined_pairs_predict_as_the_chain_that_made_them():
    chain = np.array(
        [[0.05, 0.05, 0.7, 0.2], [0.1, 0.1, 0.2, 0.6], [0.1, 0.7, 0.1, 0.1], [0.6, 0.2, 0.1, 0.1]]
    )
    dialogues = [sample(np.random.default_rng(at), 1000, chain, np.eye(4)) for at in range(30)]
    model = fit_markov(dialogues, StrategySettings(label="act"))
    assert len(model.alphabet.pairs) == 4
    history = dialogues[0][:40]
    forecasts = list(Forecaster(model).run(history))[1:]
    for event, forecast in zip(history, forecasts, strict=True):
        if event.by("student"):
            row = chain[SYMBOLS.index(event.symbol), 2:]
            np.testing.assert_allclose(forecast, row / row.sum(), atol=0.05)


@pytest.mark.parametrize("kind", ["markov", "hmm", "hhmm", "hybrid"])
def test_a_prediction_sees_nothing_of_the_move_predicted(kind):
    rooms = [as_room(dialogue, str(at)) for at, dialogue in enumerate(stepped())]
    model = tutorium.fit_strategy(rooms, "act", kind=kind, subtask="step", states=2)
    assert model.alphabet.pairs or kind == "hybrid"
    history = stepped(1, seed=1)[0]
    for cut in range(0, 40, 3):
        expected = model.next_move(as_room(history[:cut]))
        for move, step in zip(["tutor: hint", "tutor: tell", "tutor: new"] * 2, "112299", strict=True):
            *_, (_, chances), _ = Forecaster(model).asked([*history[:cut], *[Event(move, step)] * 2])
            assert dict(zip(model.moves, chances, strict=True)) == pytest.approx(expected)


def test_a_subtask_that_names_the_move_gives_no_advantage():
    random = np.random.default_rng(0)
    flips = [[Event(symbol, symbol[-4:]) for symbol in random.choice(SYMBOLS[2:], 60)] for _ in range(10)]
    rooms = [as_room(dialogue, str(at)) for at, dialogue in enumerate(flips)]
    scores = tutorium.evaluate_strategy(rooms, "act", subtask="step", states=2, folds=2)
    assert max(figures["accuracy"] for figures in scores.values()) < 58


def test_sequences_from_judgments_and_task_events(starter):
    chat = starter[0]
    judgments = [judgment for _, judgment in chat.judged()]
    issues = dialogue_of(chat, StrategySettings(label="issue", subtask="stage"))
    assert [e for e in issues if e.by("tutor")] == [
        (f"tutor: {j.issue or 'none'}", str(j.stage)) for j in judgments
    ]
    triggers = dialogue_of(chat, StrategySettings(label="trigger"))
    assert [event.by("tutor") for event in triggers] == [judgment.intervene for judgment in judgments]
    messages = [
        say("student", "", act="try", result="buggy"),
        say("student", ""),
        say("tutor", "", act="hint"),
    ]
    events = dialogue_of(room(messages), StrategySettings(label="act", events="result"))
    assert [event.symbol for event in events] == ["student: try", "task: buggy", "tutor: hint"]


def test_the_commands(cli, tmp_path):
    rooms = [as_room(dialogue, str(at)) for at, dialogue in enumerate(stepped(16))]
    for chat in rooms[:4]:
        chat.messages[0].columns["split"] = "test"
    write_rooms(rooms, tmp_path / "rooms.jsonl")
    common = (tmp_path / "rooms.jsonl", "--label", "act", "--subtask", "step", "--states", 2)
    scores = json.loads(cli("strategy", "evaluate", *common, "--split", "split", "--json")[1])
    assert list(scores) == ["majority", "previous", "markov", "hmm", "hhmm", "hybrid"]
    assert scores["hybrid"]["accuracy"] > scores["majority"]["accuracy"]
    assert scores["hmm"]["predictions"] == sum(m.role == "tutor" for chat in rooms[:4] for m in chat.messages)
    _, out, _ = cli("strategy", "fit", *common, "--out", tmp_path / "m.json", "--diagram", tmp_path / "m.svg")
    assert "Within step 2" in out
    assert draw_strategy(StrategyModel.load(tmp_path / "m.json")) == (tmp_path / "m.svg").read_text("utf-8")


def test_labels_stay_text_in_the_diagram():
    model = tutorium.fit_strategy(room([say("tutor", "", act="<script>\x00")] * 3), "act", kind="markov")
    drawn = ElementTree.fromstring(draw_strategy(model))
    assert "tutor: <script>" in "".join(drawn.itertext())
    assert not [part for part in drawn.iter() if part.tag.endswith("script")]


@pytest.mark.parametrize("kind", ["markov", "hmm", "hhmm", "hybrid"])
def test_a_single_move_is_enough_to_fit(kind):
    chat = room([say("tutor", "", act="hint", step="1")])
    assert tutorium.fit_strategy(chat, "act", kind=kind, subtask="step").next_move(chat) == {"tutor: hint": 1}


def test_mistakes_name_their_remedy():
    rooms = [as_room(dialogue, str(at)) for at, dialogue in enumerate(stepped(3))]
    for call, remedy in [
        (lambda: tutorium.fit_strategy(rooms, "act", kind="hhmm"), "--subtask"),
        (lambda: tutorium.fit_strategy(rooms, "act", subtask="steps"), "Did you mean 'step'"),
        (lambda: tutorium.fit_strategy(room([say("student", "", act="ask")]), "act"), "--role student"),
        (lambda: tutorium.evaluate_strategy(rooms, "act", split="step"), "--split"),
        (lambda: tutorium.evaluate_strategy(rooms, "act", folds=1), "two folds"),
    ]:
        with pytest.raises(TutoriumError, match=remedy):
            call()


def test_a_copied_lesson_stays_in_its_originals_fold():
    rooms = lessons(6)
    rooms += [room.model_copy(update={"id": f"copy of {room.id}"}) for room in rooms]
    assert all(
        {at % 6 for at in train}.isdisjoint(at % 6 for at in test) for train, test in deal_folds(rooms, 5, 0)
    )
