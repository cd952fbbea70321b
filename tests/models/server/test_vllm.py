import asyncio
import math
from collections import Counter

import pytest

from tests.models.server.asking import ACT, CHAT, CODES, GREEDY, VERDICT, choose, using, words, write
from tutorium.errors import TutoriumError
from tutorium.models.model import GenerationError, Sampling, Stream, Text
from tutorium.models.server.vllm import _logits


@pytest.fixture
def liking(tokenizer):
    return lambda **logits: {tokenizer.encode(f" {word}")[0]: logit for word, logit in logits.items()}


def test_a_verdict_is_one_request_though_none_is_likeliest(fake_server, liking):
    server = fake_server(logits=liking(exploration=20, none=31, conformity=30, speak=1, wait=0))
    stage, issue, act = choose(server)
    assert words([stage, issue, act]) == ["exploration", "conformity", "speak"]
    assert issue.probabilities["none"] == pytest.approx(1 / (1 + math.exp(-1)))
    assert list(issue.probabilities) == list(VERDICT["exploration"])
    assert sum(act.probabilities.values()) == pytest.approx(1)
    assert server.requests == 1


@pytest.mark.parametrize("ignores", [(), ("structured_outputs", "allowed_token_ids")])
def test_sampled_chains_follow_the_probabilities(fake_server, liking, ignores):
    server = fake_server(logits=liking(none=2, goal=math.log(3), time=0, wait=0, speak=0), ignores=ignores)
    menu = {"none": {}, "goal": ACT, "time": ACT}

    def many(model):
        return asyncio.gather(*(model.choose(CHAT, menu, Sampling(1, seed=n), Stream()) for n in range(200)))

    drawn = Counter(choices[0].option for choices in using(server, many))
    assert drawn.keys() == {"goal", "time"} and 125 < drawn["goal"] < 175
    assert (server.requests == 200) == (not ignores)


def test_shared_menus_share_a_rule(fake_server):
    server = fake_server()
    own, shared = words(choose(server, CODES, Sampling(0.8)))
    assert shared in CODES[own] and server.requests == 1
    assert server.bodies[0]["structured_outputs"]["grammar"].count("::=") == 3


def test_options_of_several_tokens_and_paths_of_unequal_length(fake_server, tokenizer):
    long = tokenizer.encode(" uncritical")
    assert len(long) > 1
    menu = {"uncritical": {"flibbertigibbet": ACT, "goal": ACT}, "stuck": ACT}
    server = fake_server(logits={long[0]: 20, tokenizer.encode(" flibbertigibbet")[0]: 20})
    assert words(choose(server, menu))[:2] == ["uncritical", "flibbertigibbet"]
    server.logits = {long[0]: -20}
    assert words(choose(server, menu)) in (["stuck", "wait"], ["stuck", "speak"])
    assert server.requests == 2


@pytest.mark.parametrize("how", ["ignores", "refuses"])
def test_without_the_grammar_it_asks_again_from_where_the_chain_parts(fake_server, liking, tokenizer, how):
    logits = liking(none=50, defining=20, goal=30, speak=10)
    server = fake_server(logits=logits, **{how: ["structured_outputs"]})
    assert words(choose(server)) == ["defining", "goal", "speak"]
    assert server.bodies[-1]["prompt"] == tokenizer.prompt(CHAT.then(" defining"))


def test_a_menu_too_large_to_score_at_once_takes_several_requests(fake_server, tokenizer):
    vocabulary = sorted(word[1:] for word in tokenizer.tokenizer.get_vocab() if word[0] == "Ġ")
    known = [word for word in vocabulary if word.isascii() and word.isalpha()][:1400:10]
    menu = {"goal": {word: {} for word in known[:70]}, "time": {word: {} for word in known[70:]}}
    server = fake_server()
    first, second = words(choose(server, menu))
    assert second in menu[first]
    assert [len(body["logprob_token_ids"]) for body in server.bodies] == [2, 70]


@pytest.mark.parametrize("trouble", [{"script": ["illegal"] * 4}, {"ignores": ["logprob_token_ids"]}])
def test_an_illegal_reply_is_never_a_label(fake_server, trouble):
    server = fake_server(**trouble)
    with pytest.raises(GenerationError, match=r"4 tries.*legal options"):
        choose(server)
    assert server.requests == 4


def test_masked_scores_are_not_taken_for_probabilities():
    with pytest.raises(TutoriumError, match="--logprobs-mode"):
        _logits({"token_id:1": -9999.0, "token_id:2": 0.0}, {"none": [1], "goal": [2]})


def test_it_sends_the_ids_of_training_and_every_sampling_field_but_the_seed(fake_server, tokenizer):
    server = fake_server()
    write(server, Sampling(0.7, 0.9, seed=5, max_tokens=30, min_tokens=4))
    choose(server, sampling=Sampling(0.7, 0.9, seed=5))
    written, chosen = server.bodies
    assert chosen["return_tokens_as_token_ids"] and chosen["logprobs"] == 0
    plain = tokenizer.tokenizer.apply_chat_template(CHAT.messages() + CHAT.completion())["input_ids"]
    for body in (written, chosen):
        assert body["prompt"] == plain[: len(body["prompt"])] == tokenizer.prompt(CHAT)
        assert {"top_k", "min_p", "repetition_penalty", "presence_penalty", "frequency_penalty"} < body.keys()
        assert not {"seed", "prompt_logprobs"} & body.keys()
    assert [written[name] for name in ("temperature", "top_p", "max_tokens", "min_tokens")] == [
        0.7,
        0.9,
        30,
        4,
    ]
    assert written["stop"] == ["\n"] and chosen["top_p"] == 1


def test_a_line_ends_at_its_break_and_a_cut_one_says_so(fake_server):
    assert write(fake_server(say=lambda body: "Why?\nBen: Because.")) == Text("Why?", "end")
    assert write(fake_server(say=lambda body: "I was", script=["length"])) == Text("I was", "length")
    assert write(fake_server(say=lambda body: "a\nb"), Sampling(min_tokens=9)) == Text("a b", "end")
    assert write(fake_server(say=lambda body: "\nFeedback: b"), Sampling(min_tokens=1)) == Text("", "end")


def test_the_context_limits_the_answer_and_never_cuts_the_prompt(fake_server, tokenizer):
    length = len(tokenizer.prompt(CHAT))
    server = fake_server(context=length + 5)
    write(server)
    assert server.bodies[0]["max_tokens"] == 5
    with pytest.raises(GenerationError, match="fills the context"):
        write(fake_server(context=length))


def test_usage_tells_cached_tokens_from_read_ones(fake_server, tokenizer):
    stream = Stream()

    async def twice(model):
        for _ in range(2):
            await model.choose(CHAT, VERDICT, GREEDY, stream)

    using(fake_server(), twice)
    length = len(tokenizer.prompt(CHAT))
    assert stream.usage.read + stream.usage.cached == 2 * length
    assert length - 32 <= stream.usage.cached < length and stream.usage.written == 6
