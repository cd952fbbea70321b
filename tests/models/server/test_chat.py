import math
from random import Random

import pytest

from tests.fake_server import CHAT_FIELDS
from tests.models.server.asking import ACT, CHAT, GREEDY, choose, using, words, write
from tutorium.errors import TutoriumError
from tutorium.models.model import Chat, Choice, GenerationError, Sampling, Stream, Text
from tutorium.models.server.endpoint import BadReply
from tutorium.models.server.instructions import read_choice, read_line

LIKING = {"exploration": 20, "none": 31, "conformity": 30, "speak": 20}


def reply(content, finish_reason="stop", tokens=None):
    return {"message": {"content": content}, "finish_reason": finish_reason, "logprobs": {"content": tokens}}


def test_without_probabilities_the_chosen_label_stands(fake_server):
    server = fake_server("chat", logits=LIKING)
    assert choose(server) == [Choice("exploration", None), Choice("none", None)]
    last = server.bodies[-1]
    assert last.keys() <= CHAT_FIELDS and server.requests == 2 and last["top_logprobs"] <= 20
    assert [message["role"] for message in last["messages"]] == ["system", "user"]
    assert last["messages"][1]["content"].startswith(CHAT.user)
    assert "Verdict: exploration" in last["messages"][1]["content"]
    assert "conformity" in last["response_format"]["json_schema"]["schema"]["properties"]["choice"]["enum"]


def test_with_probabilities_the_chain_goes_on_past_none(fake_server):
    choices = choose(fake_server("chat", logits=LIKING, logprobs=True))
    assert words(choices) == ["exploration", "conformity", "speak"]
    assert choices[1].probabilities["none"] == pytest.approx(1 / (1 + math.exp(-1)))


@pytest.mark.parametrize(
    ("rivals", "expected"),
    [
        ({'":"res': 0.6, '":"ref': 0.2, '":': 0.2}, {"resolution": 0.75, "reflection": 0.25, "defining": 0}),
        ({'":"res': 0.6, '":"re': 0.4}, None),
        ({'":"res': 1.0}, None),
    ],
)
def test_probabilities_come_only_from_tokens_that_tell_the_options_apart(rivals, expected):
    top = [{"token": token, "logprob": math.log(share)} for token, share in rivals.items()]
    tokens = [{"token": '{"choice'}, {"token": '":"res', "top_logprobs": top}, {"token": 'olution"}'}]
    menu = {"resolution": {}, "reflection": {}, "defining": {}}
    choice = read_choice(menu, 0, Random(0), reply('{"choice":"resolution"}', tokens=tokens))
    assert choice == Choice("resolution", expected and pytest.approx(expected))


def test_the_chain_ends_where_no_onward_option_was_scored():
    top = [{"token": "none", "logprob": -0.1}, {"token": "The", "logprob": -3}]
    said = reply("none", tokens=[{"token": "none", "top_logprobs": top}])
    assert read_choice({"none": {}, "goal": ACT}, 1, Random(0), said) == Choice(
        "none", {"none": 1, "goal": 0}
    )


@pytest.mark.parametrize(
    "said", ["wait", '"wait"', '```json\n{ "choice": "wait" }\n```', "<think>speak?</think>wait"]
)
def test_a_choice_may_come_bare_or_wrapped(said):
    assert read_choice(ACT, 0, Random(0), reply(said)).option == "wait"


@pytest.mark.parametrize(
    "said", ["", "Do not wait", "wait or speak", '{"choice": "wai', "<think>wait", "waiting"]
)
def test_a_label_is_never_guessed_from_prose(said):
    with pytest.raises(BadReply):
        read_choice(ACT, 0, Random(0), reply(said))


def test_illegal_and_cut_choices_are_retried_with_new_seeds_and_then_an_error(fake_server):
    server = fake_server("chat", script=["illegal", "length", "empty", "illegal"])
    with pytest.raises(GenerationError, match="is not one of: wait, speak"):
        choose(server, ACT)
    assert len({body["seed"] for body in server.bodies}) == 4


@pytest.mark.parametrize(
    "said", ["Why so?", "Feedback: Why so?", "Verdict: speak\nFeedback:\nWhy so?\nAnn: Hm"]
)
def test_an_echo_of_the_answer_is_stripped(said):
    assert read_line("Verdict: speak\nFeedback:", reply(said)) == Text("Why so?", "end")


def test_a_line_is_cut_only_if_the_limit_came_before_its_end():
    assert read_line("", reply("I was", "length")).stopped == "length"
    assert read_line("", reply("Done.\nBen: I was", "length")) == Text("Done.", "end")


def test_refused_fields_are_left_out_from_then_on(fake_server):
    refuses = ["logprobs", "response_format", "max_tokens", "temperature", "top_p", "seed"]
    server = fake_server("chat", refuses=refuses, logits=LIKING)
    assert words(choose(server, retries=0)) == ["exploration", "none"]
    assert server.bodies[-1].keys() == {"model", "messages", "max_completion_tokens"}
    assert server.requests == len(refuses) + 2


def test_a_refusal_that_names_no_field_is_tried_without_the_extras(fake_server):
    server = fake_server("chat", script=["400"])
    assert choose(server, ACT)[0].option in ACT
    assert "response_format" not in server.bodies[-1]

    async def fail_then_ask(model):
        with pytest.raises(GenerationError, match="HTTP 400"):
            await model.choose(CHAT, ACT, GREEDY, Stream())
        await model.choose(CHAT, ACT, GREEDY, Stream())

    server.script += ["400", "400"]
    using(server, fail_then_ask)
    assert "response_format" in server.bodies[-1]


def test_a_thinking_model_is_given_room_to_think(fake_server):
    def say(body):
        return "<think>Hm,\nso" + ("</think>\nWhy?" if body["max_tokens"] > 1000 else "")

    assert write(fake_server("chat", say=say, script=["length"]), Sampling(max_tokens=9)) == Text(
        "Why?", "end"
    )


def test_silent_truncation_stops_the_run(fake_server):
    long = Chat("You tutor a group.", "Ann: Shall we go on?\n" * 200)
    assert write(fake_server("chat", truncate=2048), chat=long).text
    with pytest.raises(TutoriumError, match=r"only 512 tokens.*OLLAMA_CONTEXT_LENGTH"):
        write(fake_server("chat", truncate=512), chat=long)
