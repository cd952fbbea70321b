import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import GPT2Config, GPT2ForSequenceClassification, PreTrainedTokenizerFast

import tutorium
from tests.dialogues import HINT, TELLING, dialogue
from tutorium.agents.replies.candidates import Moment
from tutorium.agents.replies.dialogrpt import PARTS
from tutorium.agents.replies.rankers import load_ranker
from tutorium.codebook import default_codebook
from tutorium.errors import TutoriumError

END = "<|endoftext|>"


def test_the_shipped_ranker_prefers_a_hint_to_the_answer():
    hint, telling, both = load_ranker().score(Moment(dialogue(), 1), [HINT, TELLING, f"17 + 25 = 42. {HINT}"])
    assert hint > both > telling


def test_the_shipped_ranker_is_what_its_command_makes(tmp_path):
    shipped, fresh = load_ranker(), tutorium.train_ranker("starter:train", tmp_path / "ranker")
    assert shipped.trained_on == fresh.trained_on
    room = next(tutorium.read_rooms("starter:test"))
    at, judgment = next(pair for pair in room.judged() if pair[1].feedback)
    moment, texts = Moment.of(room, at, default_codebook()), [judgment.feedback, HINT, TELLING, "", "é"]
    assert shipped.score(moment, texts) == pytest.approx(fresh.score(moment, texts), abs=0.01)


def test_a_score_uses_nothing_later_and_no_key():
    plain, told = Moment(dialogue(), 1), Moment(dialogue(last="tutor", answer="42"), 1)
    assert load_ranker().score(plain, [HINT, TELLING]) == load_ranker().score(told, [HINT, TELLING])


def test_the_word_student_names_nobody():
    room = dialogue()
    room.students[0].name = room.messages[1].speaker = "Student"
    texts = ["What would a student do?"]
    assert load_ranker().score(Moment(room, 1), texts) == load_ranker().score(Moment(dialogue(), 1), texts)


def test_what_is_no_ranker_is_refused(tmp_path):
    with pytest.raises(TutoriumError, match="is not a ranker"):
        load_ranker(tmp_path)
    (tmp_path / "ranker.json").write_text('{"dimensions": {"a": {"best": "Yes", "heads": {}}}}')
    with pytest.raises(TutoriumError, match="no weights"):
        load_ranker(tmp_path)
    with pytest.raises(TutoriumError, match="five models"):
        load_ranker(f"dialogrpt:{tmp_path}/none")


def test_dialogrpt_follows_the_papers_formula_on_tiny_random_models(tmp_path):
    words = [END, "?", "What", "is", "17", "plus", "25", "I", "got", "32", "for", "that", "Why", "so"]
    backend = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "?"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=END)
    tokenizer.save_pretrained(tmp_path / "tiny-updown")
    sizes = {"vocab_size": len(words), "n_positions": 16, "n_embd": 8, "n_layer": 1, "n_head": 1}
    config = GPT2Config(**sizes, num_labels=1, initializer_range=0.5, bos_token_id=0, eos_token_id=0)
    networks = [GPT2ForSequenceClassification(config).eval() for _ in PARTS]
    for part, network in zip(PARTS, networks, strict=True):
        network.save_pretrained(tmp_path / f"tiny-{part}")

    def alone(reply):
        ids = tokenizer.encode(f"What is 17 plus 25?{END}I got 32 for that{END}{reply}")[-16:]
        up, depth, width, rand, machine = (
            net(torch.tensor([ids])).logits.sigmoid().item() for net in networks
        )
        return (up + 0.48 * depth - 0.5 * width) * (0.5 * rand + 0.5 * machine)

    replies, ranker = ["Why", "Why so?", "Why is that so for 17?"], load_ranker(f"dialogrpt:{tmp_path}/tiny")
    assert ranker.score(Moment(dialogue(), 1), replies) == pytest.approx(list(map(alone, replies)), abs=1e-5)
    assert ranker.name == "dialogrpt:tiny"
