import pytest
import sacrebleu

from tutorium.evaluation import overlap as module
from tutorium.evaluation.overlap import bertscores, compare, summarise

CANDIDATES = ["What speaks against the plan?", "", "Who has not spoken yet, and what do they think?"]
REFERENCES = ["What speaks against that plan, @Ilse?", "Try again.", "Who has not spoken yet?"]


def overlap(candidates, references, bertscore=True):
    return summarise([[pair] for pair in compare(candidates, references, bertscore=bertscore)], seed=0)


def test_bleu_is_sacrebleus_corpus_score():
    found = overlap(CANDIDATES, REFERENCES, bertscore=False)
    assert found.bleu.value == pytest.approx(sacrebleu.corpus_bleu(CANDIDATES, [REFERENCES]).score)
    assert found.rouge_l.value == pytest.approx(100 * (8 / 11 + 0 + 10 / 15) / 3)
    assert (found.count, found.missing) == (3, 1)


def test_empty_texts_score_nothing_and_load_no_model(monkeypatch):
    monkeypatch.delattr(module, "_scorer")
    found = overlap(["", " "], REFERENCES[:2])
    assert found.bleu.value == found.rouge_l.value == found.bertscore.value == 0


def test_bertscore_ranks_by_meaning_and_reads_a_leading_space(monkeypatch):
    # The smaller RoBERTa has the same tokenizer, and spares the tests a download of 1.4 GB.
    monkeypatch.setattr(module, "BERTSCORE_MODEL", "distilbert/distilroberta-base")
    monkeypatch.setattr(module, "BERTSCORE_LAYER", 5)
    reference = "What speaks against it?"
    same, close, far, empty = bertscores(
        [reference, "What argues against it?", "Buy milk.", ""], [reference] * 4
    )
    assert same == pytest.approx(100, abs=0.01)
    assert same > close > far
    assert empty == 0
    assert module._scorer(module.BERTSCORE_MODEL, 5)._tokenizer.tokenize("What") == ["ĠWhat"]
