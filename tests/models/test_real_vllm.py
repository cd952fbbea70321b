"""Against the real vLLM that $VLLM names, or the one on PATH. Run by `make test-vllm`."""

import asyncio
import re
from urllib.request import urlopen

import pytest

from tests.models.server.asking import ACT, CHAT, CODES, GREEDY, VERDICT, choose, using, words, write
from tests.scripted import SMALL
from tutorium.models.folder import find_model
from tutorium.models.model import Chat, Sampling, Stream
from tutorium.models.serve import serving
from tutorium.models.server.chat import ChatModel
from tutorium.models.tokens import ChatTokenizer

pytestmark = pytest.mark.vllm
ROUNDING = 0.1  # in log-probability: vLLM computes in 16 bits, the reference in 32


@pytest.fixture(scope="module")
def adapter(tmp_path_factory):
    """A folder with a random adapter, of a rank above vLLM's default limit, and the model that it makes."""
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    torch.manual_seed(0)
    base = AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)
    network = get_peft_model(base, LoraConfig(r=24, lora_alpha=48, target_modules="all-linear")).eval()
    for name, weights in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weights, std=0.05)
    folder = tmp_path_factory.mktemp("adapter")
    network.save_pretrained(folder)
    return str(folder), network.requires_grad_(False)


@pytest.fixture(scope="module")
def url(adapter):
    with serving(adapter[0], ["--max-model-len", "4096"]) as url:
        yield url


def requests_served(url):
    metrics = urlopen(f"{url}/metrics").read().decode()
    return sum(map(float, re.findall(r"^vllm:request_success_total\S* (\S+)", metrics, re.MULTILINE)))


def gap(network, choices):
    """The mean distance of the served log-probabilities from those of plain transformers."""
    import torch

    tokenizer, chat, gaps = ChatTokenizer(SMALL), CHAT, []
    for choice in choices:
        first = [ids[0] for ids in tokenizer.options(chat.answer, choice.probabilities).values()]
        plain = network(torch.tensor([tokenizer.prompt(chat)])).logits[0, -1, first].log_softmax(0)
        gaps += (plain - torch.tensor(list(choice.probabilities.values())).log()).abs().tolist()
        chat = chat.then(f" {choice.option}")
    return sum(gaps) / len(gaps)


def test_served_probabilities_are_the_adapters_and_not_the_bases(url, adapter):
    folder, network = adapter
    tuned, untuned = (choose(url, source=find_model(name), timeout=300) for name in (folder, SMALL))
    assert len(tuned) == len(untuned) == 3
    assert gap(network, tuned) < ROUNDING
    with network.disable_adapter():
        assert gap(network, untuned) < ROUNDING
        assert gap(network, tuned) > 3 * ROUNDING


@pytest.mark.parametrize(
    ("menu", "temperature"),
    [(VERDICT, 0), (CODES, 1), ({"uncritical": {"flibbertigibbet": ACT}, "stuck": ACT, "none": {}}, 2)],
)
def test_a_chain_is_one_request_even_for_an_untuned_model(url, menu, temperature):
    def many(model):
        chats = [Chat(CHAT.system, f"{CHAT.user}Ben: I make it {n}.", CHAT.answer) for n in range(12)]
        return asyncio.gather(*(model.choose(chat, menu, Sampling(temperature), Stream()) for chat in chats))

    before = requests_served(url)
    for choices in using(url, many, find_model(SMALL), timeout=300, retries=0):
        rest = menu
        for word in words(choices):
            rest = rest[word]
        assert rest == {}
    assert requests_served(url) - before == 12


def test_a_long_seeded_prompt_is_answered_and_then_cached(url):
    chat, stream = Chat("Join the chat.", "Ann: What about the bridge?\n" * 350, "Ben:"), Stream()

    async def twice(model):
        sampling = Sampling(0.8, 0.95, seed=7, max_tokens=6, min_tokens=6)
        return [await model.write(chat, sampling, stream) for _ in range(2)]

    assert all("\n" not in text.text for text in using(url, twice, find_model(SMALL), timeout=300))
    assert stream.usage.written == 12 and stream.usage.read - stream.usage.cached <= 64


def test_a_cut_line_says_so(url):
    chat = Chat("Count.", "Count to fifty.", "1, 2, 3, 4,")
    assert write(url, Sampling(max_tokens=2), chat, source=find_model(SMALL)).stopped == "length"


def test_the_chat_dialect_gets_legal_choices_from_a_real_server(url):
    async def as_chat(model):
        chatting = ChatModel(model.source, model.served, model.context, model.replicas, seeded=False)
        return await chatting.choose(CHAT, ACT, GREEDY, Stream())

    [choice] = using(url, as_chat, find_model(SMALL), timeout=300)
    assert choice.option in ACT and choice.probabilities[choice.option] >= 0.5
