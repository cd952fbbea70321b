"""BLEU, ROUGE-L and rescaled BERTScore of written replies against their references, in percent."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from tutorium.errors import TutoriumError
from tutorium.evaluation.resampling import Estimate, estimate, rate

BERTSCORE_MODEL, BERTSCORE_LAYER = "FacebookAI/roberta-large", 17


class Overlap(BaseModel):
    count: int
    missing: int  # empty candidates, which are scored all the same
    bleu: Estimate
    rouge_l: Estimate
    bertscore: Estimate | None  # None when it was not asked for


class Comparison(NamedTuple):
    """One candidate against its reference."""

    missing: bool
    ngrams: tuple[int, ...]  # BLEU's counts: 4 matched, 4 total, the two lengths
    rouge_l: float
    bertscore: float | None


def compare(candidates: Sequence[str], references: Sequence[str], *, bertscore: bool) -> list[Comparison]:
    from rouge_score.rouge_scorer import RougeScorer
    from sacrebleu import BLEU

    bleu, rouge = BLEU(effective_order=True), RougeScorer(["rougeL"])
    meanings = bertscores(candidates, references) if bertscore else [None] * len(candidates)
    found = []
    for candidate, reference, meaning in zip(candidates, references, meanings, strict=True):
        seen = bleu.sentence_score(candidate, [reference])
        ngrams = (*seen.counts, *seen.totals, seen.sys_len, seen.ref_len)
        longest = 100 * rouge.score(reference, candidate)["rougeL"].fmeasure
        found.append(Comparison(not candidate.strip(), ngrams, longest, meaning))
    return found


def summarise(rooms: Sequence[Sequence[Comparison]], seed: int) -> Overlap:
    """Corpus BLEU and the means of the other two, with intervals from resampling the rooms."""
    rooms = [room for room in rooms if room]
    pairs, sizes = [pair for room in rooms for pair in room], [len(room) for room in rooms]
    meanings = [sum(pair.bertscore or 0 for pair in room) for room in rooms]
    return Overlap(
        count=len(pairs),
        missing=sum(pair.missing for pair in pairs),
        bleu=estimate([np.sum([pair.ngrams for pair in room], axis=0) for room in rooms], _bleu, seed),
        rouge_l=rate([sum(pair.rouge_l for pair in room) for room in rooms], sizes, seed, scale=1),
        bertscore=rate(meanings, sizes, seed, scale=1) if pairs and pairs[0].bertscore is not None else None,
    )


def bertscores(candidates: Sequence[str], references: Sequence[str]) -> list[float]:
    """bert-score's standard English F1: roberta-large, layer 17, no idf, rescaled.

    An empty text scores 0, like an unrelated one. Rescaling its raw 0 would give -493 and swamp any mean.
    """
    pairs = list(zip(candidates, references, strict=True))
    written = [at for at, pair in enumerate(pairs) if all(text.strip() for text in pair)]
    scores = np.zeros(len(pairs))
    if written:
        texts = ([side[at] for at in written] for side in (candidates, references))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            scorer = _scorer(BERTSCORE_MODEL, BERTSCORE_LAYER)
            scores[written] = 100 * scorer.score(*texts, batch_size=16)[2].numpy()
    return scores.tolist()


def _bleu(sums: np.ndarray) -> np.ndarray:
    from sacrebleu import BLEU

    rows = sums.astype(int).tolist()
    return np.array([BLEU.compute_bleu(row[:4], row[4:8], row[8], row[9], "exp").score for row in rows])


@cache
def _scorer(model: str, layer: int) -> Any:
    from bert_score import BERTScorer
    from transformers import AutoTokenizer, logging

    baseline = str(files("bert_score") / "rescale_baseline/en/roberta-large.tsv")
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would report the unused pooler as missing
    try:
        scorer = BERTScorer(model, layer, lang="en", rescale_with_baseline=True, baseline_path=baseline)
        # bert-score asks for a leading space at each call, which transformers 5 ignores without a word.
        scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    except OSError as error:
        raise TutoriumError(
            f"BERTScore needs {model} (1.4 GB), which could not be loaded. Connect to the Hugging "
            "Face Hub, or leave it out with --no-bertscore."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
    return scorer
