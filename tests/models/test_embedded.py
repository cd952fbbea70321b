"""The batched, cached engine against plain transformers on each whole prompt."""

import asyncio
from collections import Counter
from random import Random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from tests.scripted import random_model
from tutorium.models.attention import TREE_ATTENTION
from tutorium.models.engine import Engine, Scheduler
from tutorium.models.folder import find_model
from tutorium.models.loading import Models, ModelSettings
from tutorium.models.model import Chat, GenerationError, Sampling, Stream
from tutorium.models.network import load_for_inference
from tutorium.models.sampling import Echoes, sample
from tutorium.models.tokens import ChatTokenizer
from tutorium.models.tree import PrefixTree

sequences = st.lists(st.lists(st.integers(5, 7), min_size=1, max_size=12), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def networks(tiny):
    plain = AutoModelForCausalLM.from_pretrained(tiny)
    return plain, AutoModelForCausalLM.from_pretrained(tiny, attn_implementation=TREE_ATTENTION)


async def read(engine, stream, ids, then=()):
    async with engine.reader(stream, ids) as reader:
        logits = await reader.read(ids)
        return await reader.read(then) if then else logits


@given(sequences, st.data())
@settings(derandomize=True, deadline=None)
def test_a_node_sees_exactly_its_own_prefix(rows, data):
    tree = PrefixTree()
    paths = [tree.add(row) for row in rows]
    assert len(tree) == len({tuple(row[:end]) for row in rows for end in range(1, len(row) + 1)})
    start = data.draw(st.integers(0, len(tree) - 1))
    visible = tree.visible(start, len(tree))
    for path in paths:
        for depth, node in enumerate(path):
            assert tree.depths[node] == depth
            assert node < start or list(visible[node - start].nonzero()[0]) == path[: depth + 1]


@given(
    st.lists(sequences, min_size=1, max_size=3), st.sampled_from([1, 2**30]), st.sampled_from([0, 40, 300])
)
@settings(derandomize=True, deadline=None, max_examples=25)
def test_cached_logits_equal_uncached_ones(networks, rounds, budget, shared):
    plain, network = networks

    async def run():
        engine, streams = Engine(network, budget, Scheduler()), [Stream() for _ in range(3)]
        for rows in rounds:
            rows = [[*range(100, 100 + shared), *row] for row in rows]
            asked = [read(engine, streams[len(row) % 3], row, [9] * (at % 3)) for at, row in enumerate(rows)]
            for at, (row, logits) in enumerate(zip(rows, await asyncio.gather(*asked), strict=True)):
                expected = plain(torch.tensor([row + [9] * (at % 3)]), logits_to_keep=1).logits[0, -1]
                assert torch.allclose(logits, expected, atol=1e-3)
        assert budget > 1 or len(engine.caches) <= 3

    asyncio.run(run())


async def write(engine, ids, tokens):
    async with engine.reader(Stream(), ids) as reader:
        return [await reader.read(ids)] + [await reader.write(token) for token in tokens]


@pytest.mark.parametrize("budget", [1, 2**30])
def test_requests_that_write_side_by_side_get_the_logits_of_each_alone(networks, budget):
    """They come and go at different steps, need desks of two widths, and one outgrows its desk."""
    plain, network = networks
    engine, random = Engine(network, budget, Scheduler()), Random(0)
    lengths = [(5, 3), (9, 110), (7, 12), (900, 6), (12, 20), (4, 1)]
    rows = [[random.choices(range(500), k=count) for count in pair] for pair in lengths]

    async def run():
        return await asyncio.gather(*(write(engine, *row) for row in rows))

    for (ids, tokens), logits in zip(rows, asyncio.run(run()), strict=True):
        expected = plain(torch.tensor([ids + tokens]), logits_to_keep=len(logits)).logits[0]
        assert torch.allclose(torch.stack(logits), expected, atol=1e-3)
    assert engine.waiting() == 0
    assert (engine.desks.nbytes > 0) == (budget > 1)


@pytest.mark.parametrize("architecture", [{}, {"kind": "qwen3", "head_dim": 8}, {"kind": "qwen2"}])
def test_in_bf16_the_logits_are_near_those_of_fp32_and_the_likeliest_are_not_rounded(tmp_path, architecture):
    name, ids, tokens = random_model(tmp_path, **architecture), list(range(100, 140)), [7, 8]
    network = load_for_inference(find_model(name), torch.device("cpu"), torch.bfloat16)
    network.set_attn_implementation(TREE_ATTENTION)
    logits = torch.stack(asyncio.run(write(Engine(network, 2**30, Scheduler()), ids, tokens)))
    plain = AutoModelForCausalLM.from_pretrained(name)
    expected = plain(torch.tensor([ids + tokens]), logits_to_keep=3).logits[0]
    assert (logits - expected).norm() < 0.05 * expected.norm()
    likeliest = logits.amax(-1)
    assert (likeliest != likeliest.bfloat16()).all()


def test_a_request_that_waits_for_memory_goes_on_when_the_last_writer_leaves(networks):
    async def run():
        engine = Engine(networks[1], 2**30, Scheduler())

        async def writer(then):
            async with engine.reader(Stream(), [5, 6]) as reader:
                await reader.read([5, 6])
                await reader.write(7)
                engine.budget = 1
            return await read(engine, Stream(), then) if then else None

        return await asyncio.wait_for(asyncio.gather(writer([8, 9]), writer(None)), 30)

    assert asyncio.run(run())[0] is not None


def test_idle_caches_make_way_for_a_seat(networks):
    async def run():
        engine = Engine(networks[1], 300_000, Scheduler())
        for first in range(20):
            await read(engine, Stream(), list(range(first, first + 100)))
        await write(engine, list(range(200, 400)), [7, 8])
        return engine.desks.nbytes, sum(cache.states.nbytes for cache in engine.caches.values())

    seats, caches = asyncio.run(run())
    assert 0 < seats <= 300_000 - caches


def test_a_prefix_is_read_once_however_many_streams_start_with_it(networks):
    async def run():
        engine, streams = Engine(networks[1], 2**30, Scheduler()), [Stream() for _ in range(5)]
        prefix = list(range(100, 1100))
        await asyncio.gather(*(read(engine, stream, [*prefix, at]) for at, stream in enumerate(streams)))
        return [stream.usage.read for stream in streams]

    assert asyncio.run(run()) == [1001, 1, 1, 1, 1]


def test_idle_caches_are_dropped_to_keep_the_budget(networks):
    async def run():
        engine = Engine(networks[1], 300_000, Scheduler())
        for first in range(20):
            await read(engine, Stream(), list(range(first, first + 100)))
        return sum(cache.states.nbytes for cache in engine.caches.values())

    assert 0 < asyncio.run(run()) <= 300_000


def ask(name, request, **options):
    async def run():
        async with Models(ModelSettings.of(model=name, **{"dtype": "float32"} | options)) as models:
            return await request((await models.open("tutor"))[0])

    return asyncio.run(run())


@pytest.mark.parametrize(
    "architecture", [{}, {"kind": "qwen3", "head_dim": 8}, {"kind": "mistral", "sliding_window": 8}]
)
def test_choices_and_greedy_text_are_those_of_plain_transformers(tmp_path, architecture):
    name = random_model(tmp_path, **architecture)
    plain, tokens = AutoModelForCausalLM.from_pretrained(name), ChatTokenizer(name)
    chat, last = Chat("Be brief.", "Pick.", "Labels:"), {"wait": {}, "speak": {}}

    async def request(model):
        choices = await model.choose(chat, {"none": {}, "uncritical": last}, Sampling(), Stream())
        return choices, await model.write(chat, Sampling(max_tokens=6), Stream())

    (first, second), text = ask(name, request)
    assert first.option == "uncritical"  # the one that leads on, and it takes three tokens
    logits = plain(torch.tensor([tokens.prompt(chat.then(" uncritical"))])).logits[0, -1]
    expected = logits[[tokens.encode(f" {option}")[0] for option in last]].softmax(0)
    assert list(second.probabilities.values()) == pytest.approx(expected.tolist(), abs=1e-4)
    prompt = torch.tensor([tokens.prompt(chat)])
    generated = plain.generate(prompt, max_new_tokens=6, do_sample=False)[0, prompt.shape[1] :]
    assert (text.text, text.stopped) == (tokens.decode(generated).strip(), "length")


def test_a_prompt_beyond_the_context_is_refused_rather_than_cut(tiny):
    with pytest.raises(GenerationError, match="reads 4096"):
        ask(tiny, lambda model: model.write(Chat("", "word " * 5000), Sampling(), Stream()))


def test_sampling_draws_from_the_nucleus_in_proportion():
    logits, random = torch.full([1000], -torch.inf), Random(0)
    logits[[0, 1, 600, 999]] = torch.tensor([0.05, 0.5, 0.15, 0.3]).log()
    counts = Counter(sample(logits, Sampling(temperature=1, top_p=0.7), random) for _ in range(4000))
    assert set(counts) == {1, 999}
    assert counts[1] / 4000 == pytest.approx(0.5 / 0.8, abs=0.03)


def test_going_on_with_a_copy_costs_more_the_longer_it_is():
    echoes, costs = Echoes([[1, 2, 3, 4, 5], [6, 7]]), []
    for token in [1, 2, 3, 4, 5, 6, 3, 4, 5, 6]:
        echoes.wrote(token)
        damped = echoes.damped(torch.zeros(9))
        costs.append({at: -cost for at, cost in enumerate(damped.tolist()) if cost})
    assert costs == [{}, {3: 1}, {4: 2}, {5: 3}, {}, {}, {}, {5: 1}, {6: 2}, {3: 3}]


def test_a_number_may_be_quoted_whole():
    echoes = Echoes([[1, 2, 3, 4, 5]], figures={3, 4})
    for token in [1, 2, 3, 4]:
        echoes.wrote(token)
        assert not echoes.damped(torch.zeros(9)).any()


@pytest.mark.parametrize(("dtype", "share"), [(torch.float32, 1e-3), (torch.bfloat16, 0.1)])
def test_a_merged_adapter_has_pefts_logits_and_not_the_bases(tiny, tmp_path, dtype, share):
    torch.manual_seed(0)
    ids, base = torch.arange(100, 130)[None], AutoModelForCausalLM.from_pretrained(tiny)
    untuned = base(ids).logits[0, -1]
    adapted = get_peft_model(base, LoraConfig(target_modules="all-linear", init_lora_weights=False))
    adapted.save_pretrained(tmp_path)
    expected = adapted(ids).logits[0, -1]
    network = load_for_inference(find_model(str(tmp_path)), torch.device("cpu"), dtype)
    network.set_attn_implementation(TREE_ATTENTION)
    logits = asyncio.run(read(Engine(network, 2**30, Scheduler()), Stream(), ids[0].tolist()))
    assert (logits - expected).norm() < share * (untuned - expected).norm()
