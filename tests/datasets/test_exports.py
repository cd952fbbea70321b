import csv
import json
import math

import openpyxl
import pytest

from tutorium import Room, TutoriumError, export, import_rooms, read_rooms, write_rooms
from tutorium.datasets.examples import examples
from tutorium.prompts.prompts import Prompts

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture
def corrected(tmp_path):
    """Export a room to a workbook, change cells given as {(message, header): value}, and import it."""

    def run(room, changes, **options):
        export(room, "xlsx", path := tmp_path / "sheet.xlsx")
        book = openpyxl.load_workbook(path)
        header = [cell.value for cell in book.active[1]]
        for (at, name), value in changes.items():
            book.active.cell(at + 2, header.index(name) + 1).value = value
        book.save(path)
        summary = import_rooms(path, tmp_path / "rooms.jsonl", **options)
        return next(read_rooms(tmp_path / "rooms.jsonl")), summary

    return run


@pytest.mark.parametrize("form", ["sft", "dpo"])
def test_stock_trainers_train_on_the_export_unchanged(tmp_path, starter, form):
    import torch
    import trl
    from datasets import load_dataset
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    starter[0].messages = starter[0].messages[:4]
    export(starter[0], form, path := tmp_path / "rows.jsonl")
    rows = load_dataset("json", data_files=str(path), split="train", cache_dir=tmp_path / "cache")
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path / "base")
    kind, config = (trl.SFTTrainer, trl.SFTConfig) if form == "sft" else (trl.DPOTrainer, trl.DPOConfig)
    args = config(
        tmp_path / "out",
        max_steps=1,
        per_device_train_batch_size=1,
        use_cpu=True,
        bf16=False,
        save_strategy="no",
    )
    trainer = kind(str(tmp_path / "base"), args=args, train_dataset=rows, processing_class=tokenizer)
    before = trainer.model.lm_head.weight.detach().clone()
    loss = trainer.train().training_loss
    assert loss == pytest.approx(math.log(len(tokenizer) if form == "sft" else 2), rel=0.05)
    assert len(trainer.train_dataset) == len(rows)
    assert not torch.equal(before, trainer.model.lm_head.weight)


def test_sft_and_sharegpt_hold_the_examples_of_training(tmp_path, starter):
    prompts = Prompts(codebook_in_prompt=False)
    made = [each for room in starter for each in examples(room, prompts, ["tutor", "student"])]
    for form in ("sft", "sharegpt"):
        assert export(starter, form, tmp_path / form, role=["tutor", "student"]).rows == len(made)
    assert lines(tmp_path / "sft") == [each.row() for each in made]
    for row, each in zip(lines(tmp_path / "sharegpt"), made, strict=True):
        turns = [{"from": "human", "value": each.chat.user}, {"from": "gpt", "value": each.chat.answer}]
        assert row == {"system": each.chat.system, "conversations": turns}


def test_a_shortened_transcript_is_reported(tmp_path, starter):
    assert "to fit --window: 6." in str(export(starter, "sft", tmp_path / "rows", window=600))


def test_unlabelled_rooms_give_no_training_file(tmp_path, starter):
    for message in starter[0].messages:
        message.judgment = None
    with pytest.raises(TutoriumError, match="tutorium annotate"):
        export(starter[0], "dpo", tmp_path / "rows")
    assert not list(tmp_path.iterdir())


def test_parquet_loads_as_rooms(tmp_path, starter):
    from datasets import load_dataset

    export(starter, "parquet", path := tmp_path / "rooms.parquet")
    loaded = load_dataset("parquet", data_files=str(path), split="train", cache_dir=tmp_path / "cache")
    assert [Room(**row) for row in loaded] == starter


def test_the_card_says_who_made_what(cli, tmp_path, starter):
    origin = starter[0].origin
    origin.source, origin.licence, origin.credit = "ours", "CC BY 4.0", "<b>Us</b> | co"
    origin.models, origin.settings = {"student": "org/small"}, {"seed": 7}
    starter[0].messages[0].judgment.by = "person:R1"
    write_rooms(starter[:2], rooms := tmp_path / "rooms.jsonl")
    assert cli("export", rooms, "--as", "dpo", "--out", tmp_path / "pairs.jsonl")[0] == 0
    card = (tmp_path / "pairs.jsonl.card.md").read_text(encoding="utf-8")
    judgments = sum(room.turns for room in starter[:2])
    for row in (
        f"| rows | {len(lines(tmp_path / 'pairs.jsonl'))} |",
        r"| ours | CC BY 4.0 | \<b\>Us\</b\> \| co | 1 |",
        f"| model-labelled | {judgments - 1} |",
        "| person:R1 | 1 |",
        "| student | org/small | 1 |",
        "| seed | 7 |",
    ):
        assert row in card
    assert "--overwrite" in cli("export", rooms, "--as", "dpo", "--out", tmp_path / "pairs.jsonl")[2]
    assert "Did you mean 'xlsx'" in cli("export", rooms, "--as", "xls", "--out", tmp_path / "x")[2]


def test_formulas_stay_text(tmp_path, starter):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "{=A1}"]
    for message, text in zip(starter[0].messages, formulas, strict=False):
        message.speaker = message.text = message.columns[text] = text
    for form in ("csv", "xlsx"):
        export(starter[0], form, tmp_path / f"sheet.{form}")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@\t"))]
    cells = [
        cell for row in openpyxl.load_workbook(tmp_path / "sheet.xlsx").active for cell in row if cell.value
    ]
    assert {cell.data_type for cell in cells} == {"s"}


def test_what_is_too_long_for_a_cell_comes_back(corrected, starter):
    starter[0].messages[0].text = "long 😀 " * 12_000
    assert corrected(starter[0], {})[0] == starter[0]


def test_a_corrected_judgment_is_a_persons_and_keeps_the_old_one(corrected, starter):
    room = starter[0]
    at, old = next((at, judgment) for at, judgment in room.judged() if judgment.intervene)
    changes = {(0, "stage"): 2, (0, "issue"): 2.4, (0, "intervene"): True, (at, "intervene"): "No"}
    back, summary = corrected(room, changes | {(1, "stage"): 1, (1, "intervene"): False}, labeller="R1")
    first, silenced = back.messages[0].judgment, back.messages[at].judgment
    assert (first.stage, first.issue, first.intervene, first.by) == (2, "2.4", True, "person:R1")
    assert (silenced.issue, silenced.intervene, silenced.feedback) == (old.issue, False, None)
    [replaced] = silenced.alternatives
    assert (replaced.kind, replaced.by, replaced.intervene) == ("replaced", "model-labelled", True)
    assert (replaced.why, replaced.feedback) == (old.why, old.feedback)
    assert back.messages[1:at] == room.messages[1:at]
    assert summary.noted["Judgments corrected"] == 2


def test_other_cells_can_be_corrected(corrected, starter):
    starter[0].messages[0].labels = {"act": "ask"}
    starter[0].messages[1].text = "007"
    changes = {(0, "label:act"): "tell", (0, "codes"): "i1, G2", (0, "speaker"): "New", (0, "text"): "Hi"}
    back, _ = corrected(starter[0], changes | {(1, "text"): 7, (2, "text"): None})
    first = back.messages[0]
    assert (first.labels, first.codes, first.text) == ({"act": "tell"}, ["I1", "G2"], "Hi")
    assert back.students[-1].name == "New"
    assert back.messages[1:] == [starter[0].messages[1], *starter[0].messages[3:]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"issue": "9.9"}, "no issue '9.9'"),
        ({"issue": "3.1"}, "no issue 3.1 in stage 1"),
        ({"intervene": "maybe"}, "Write yes or no"),
        ({"intervene": "yes"}, "there is no issue"),
        ({"tutorium record": "{"}, "'tutorium record' was changed"),
    ],
)
def test_an_illegal_correction_is_refused_by_row(corrected, starter, changes, message):
    with pytest.raises(TutoriumError, match=f"sheet 'Messages', row 2: .*{message}"):
        corrected(starter[0], {(0, name): value for name, value in changes.items()})


def test_a_sorted_sheet_gives_the_same_rooms(tmp_path, starter):
    export(starter, "csv", path := tmp_path / "sheet.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with path.open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *sorted(rows, key=lambda row: row[4])])
    import_rooms(path, tmp_path / "rooms")
    assert {room.id: room for room in read_rooms(tmp_path / "rooms")} == {room.id: room for room in starter}


def test_two_rooms_with_one_id_are_not_merged(tmp_path, starter):
    with pytest.raises(TutoriumError, match="Two rooms have the id"):
        export([starter[0], starter[0]], "csv", tmp_path / "sheet.csv")


def test_a_corrected_name_leaves_no_silent_member_and_our_own_sheet_is_not_counted(tmp_path):
    (tmp_path / "talk.txt").write_text("Ann: Hi\nAnnn: Again\nBo: Hello")
    import_rooms(tmp_path / "talk.txt", tmp_path / "rooms")
    export(tmp_path / "rooms", "xlsx", tmp_path / "rooms.xlsx")
    book = openpyxl.load_workbook(tmp_path / "rooms.xlsx")
    book.worksheets[0]["C3"] = "Ann"
    book.save(tmp_path / "rooms.xlsx")
    summary = import_rooms(tmp_path / "rooms.xlsx", tmp_path / "back")
    [room] = read_rooms(tmp_path / "back")
    assert [student.name for student in room.students] == ["Ann", "Bo"]
    assert not +summary.skipped


def test_a_file_name_of_another_form_is_refused(starter, tmp_path):
    with pytest.raises(TutoriumError, match="Pass --as xlsx"):
        export(starter, "csv", tmp_path / "labels.xlsx")
