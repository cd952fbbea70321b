"""`make bench`, or `make bench CASES="sft annotate"`. Prints the rows of the table in docs/performance.md."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import annotating, simulating, training
from tutorium.errors import TutoriumError, suggest

CASES = {
    "sft": training.sft,
    "sft-codebook": training.sft_codebook,
    "dpo": training.dpo,
    "annotate": annotating.annotate,
    "embedded": simulating.embedded,
    "vllm": simulating.vllm,
}

for name in sys.argv[1:] or CASES:
    if name not in CASES:
        sys.exit(f"There is no case '{name}'. {suggest(name, CASES)}")
    with TemporaryDirectory() as scratch:
        try:
            for result in CASES[name](Path(scratch)):
                print(result, flush=True)
        except TutoriumError as error:
            print(f"{name} did not run: {error}", file=sys.stderr)
