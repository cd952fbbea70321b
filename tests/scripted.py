"""A model for tests of logic: it answers as told, and remembers what it was asked."""

import asyncio
from random import Random

from tests.discourse.lessons import SAYINGS
from tutorium.models.model import Text, pick

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDS = ["river", "bridge", "cost", "school", "garden", "winter", "market", "signal", "ladder", "copper"]
WORDS += ["meadow", "ticket", "harbour"]


def chatter(chat, sampling):
    return " ".join(Random(sampling.seed).sample(WORDS, 7)).capitalize() + "?"


class ScriptedModel:
    """`prefer(chat)` maps options to logits (others get 0); `say(chat, sampling)` gives a str or a Text."""

    name = "scripted"

    def __init__(self, prefer=lambda chat: {}, say=chatter, context=8192):
        self.prefer, self.say, self.context = prefer, say, context
        self.asked = []

    def count(self, text):
        return len(text.split())

    async def choose(self, chat, menu, sampling, stream):
        self.asked.append(chat)
        await asyncio.sleep(0)
        logits, random, choices = self.prefer(chat), Random(sampling.seed), []
        while menu:
            choices.append(pick(menu, {o: logits.get(o, 0.0) for o in menu}, sampling.temperature, random))
            menu = menu[choices[-1].option]
        return choices

    async def write(self, chat, sampling, stream):
        self.asked.append(chat)
        await asyncio.sleep(0)
        said = self.say(chat, sampling)
        return said if isinstance(said, Text) else Text(said, "end")

    def release(self, stream):
        pass

    async def close(self):
        pass


def random_model(folder, kind="llama", tokenizer=None, **config):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    tokenizer = tokenizer or AutoTokenizer.from_pretrained(SMALL)
    shape = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
    # Large weights, so that attention is sharp and a wrong mask or position shows.
    shape |= {"num_key_value_heads": 2, "initializer_range": 0.3, "max_position_embeddings": 4096}
    shape |= {"vocab_size": len(tokenizer), "tie_word_embeddings": True, "eos_token_id": 2}
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **shape | config)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def random_encoder(folder):
    """A tiny untrained BERT that knows the words of the sample lessons."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word for _, text, _ in SAYINGS for word in text.split()})
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *":tsabc[]", "sep", *words])
    BertTokenizer(vocab={word: at for at, word in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=130, **sizes))
    torch.nn.init.normal_(model.get_input_embeddings().weight)  # words outweigh positions, to learn quickly
    model.save_pretrained(folder)
    return str(folder)


def agents(tutor=None, students=None, threshold=0.5, **options):
    """Settings, students and a tutor on scripted models. By default nobody closes and the tutor waits."""
    from tutorium.agents.students import Students
    from tutorium.agents.tutor import Tutor
    from tutorium.prompts.prompts import Prompts
    from tutorium.simulation.settings import SimulateSettings

    settings = SimulateSettings.of(**options)
    students = students or ScriptedModel(lambda chat: {"close": -99})
    tutor = tutor or ScriptedModel(lambda chat: {"none": 9})
    return (
        settings,
        Students(students, Prompts(), settings, "s"),
        Tutor(tutor, Prompts(), settings, threshold, "t"),
    )
