"""The paper's protocol: a prompt for each step, with its own instructions first and then the transcript."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.timing import MODEL
from tutorium.codebook import default_codebook
from tutorium.models.network import best_device, best_dtype
from tutorium.room import Message, Room, Student

# Both sides write exactly this many tokens, about the starter corpus's means, and speak as often as its tutor.
MESSAGE, REASON, FEEDBACK, LABEL = 28, 20, 36, 1
SPEAKS_EVERY = 9
BOOK = default_codebook()


@dataclass(frozen=True)
class Request:
    messages: list[dict[str, str]]
    tokens: int


def speaks_at(turn: int) -> bool:
    return turn % SPEAKS_EVERY == SPEAKS_EVERY // 2


def student_request(room: Room, student: Student) -> Request:
    codes = "\n".join(f"{code.id}: {code.meaning}" for code in BOOK.code.values())
    rules = f"You are {student.name}, {student.profile}. You know: {' '.join(student.knowledge)}\n"
    rules += f"You are in a group chat. Name two of these codes, then write one message.\n{codes}"
    return _request(rules, room, room.messages, "Write your next message.", 2 * LABEL + MESSAGE)


def verdict_requests(room: Room, seen: Sequence[Message], stage_id: int, reason: int) -> Iterator[Request]:
    stage, how = BOOK.stage[stage_id], "Give your reason, then the label." if reason else "Give the label."
    for instructions in (
        "Name the stage of this discussion.\n" + "\n".join(f"{s.word}: {s.meaning}" for s in BOOK.stages),
        f"The stage is {stage.name}. Name its issue, or none.\n"
        + "\n".join(f"{i.word}: {i.shows}" for i in stage.issues),
        f"Say whether a tutor should wait or speak. {BOOK.silence} Speak if:\n"
        + "\n".join(t.meaning for t in BOOK.triggers),
    ):
        yield _request(instructions, room, seen, how, reason + LABEL)


def feedback_request(room: Room, stage_id: int) -> Request:
    move = BOOK.stage[stage_id].issues[0].move
    return _request(
        f"You are the tutor. {BOOK.feedback}", room, room.messages, f"Write feedback: {move}.", FEEDBACK
    )


def _request(instructions: str, room: Room, seen: Sequence[Message], question: str, tokens: int) -> Request:
    transcript = "".join(f"{message.speaker}: {message.text}\n" for message in seen)
    user = f"Topic: {room.topic.text}\n{transcript}{question}"
    return Request([{"role": "system", "content": instructions}, {"role": "user", "content": user}], tokens)


class Generate:
    """transformers' `generate` on batches of requests."""

    def __init__(self) -> None:
        device = best_device()
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
        self.model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=best_dtype(device), device_map=device)

    @torch.inference_mode()
    def __call__(self, requests: Sequence[Request]) -> None:
        chats, tokens = [request.messages for request in requests], requests[0].tokens
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        self.model.generate(
            **inputs.to(self.model.device), min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False
        )
