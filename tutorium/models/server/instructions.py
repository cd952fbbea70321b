"""Asking in words for what a chat server can't be made to do, and checking that it did so."""

import math
import re
from random import Random

from tutorium.models.model import Chat, Choice, Menu, Text, pick
from tutorium.models.server.chain import onward
from tutorium.models.server.endpoint import BadReply, Json

THOUGHT = re.compile(r"^\s*<think>.*?(</think>|$)", re.DOTALL)
# The object that was asked for, or the option alone from a server that knows no schemas.
CHOICE = re.compile(r'\{\s*"choice"\s*:\s*"(\w+)"\s*\}|"?(\w+)"?\.?')
UNCLEAR = 0.01  # the share of probability that may lie on tokens which begin several options


def ask_choice(chat: Chat, menu: Menu) -> Chat:
    return _instructed(
        chat,
        f"The next word of your answer must be one of: {', '.join(menu)}.\n"
        'Reply with that word alone, as JSON: {"choice": "word"}',
    )


def ask_line(chat: Chat) -> Chat:
    rest = "Reply with the rest of its last line, and nothing else."
    return _instructed(chat, rest if chat.answer else "Reply in one line.")


def choice_format(menu: Menu) -> Json:
    schema = {
        "type": "object",
        "properties": {"choice": {"type": "string", "enum": list(menu)}},
        "required": ["choice"],
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": "choice", "strict": True, "schema": schema}}


def read_choice(menu: Menu, temperature: float, random: Random, reply: Json) -> Choice:
    content = _content(reply)
    found = CHOICE.fullmatch(content.removeprefix("```json").strip("`\n "))
    option = found and (found[1] or found[2])
    if reply["finish_reason"] == "length" or option is None or option not in menu:
        raise BadReply(f"{content[:60]!r} is not one of: {', '.join(menu)}")
    logits = _logits(menu, option, (reply.get("logprobs") or {}).get("content") or [])
    if logits is None:
        return Choice(option, None)
    if all(logits[other] == -math.inf for other in onward(menu)):  # so nothing is known of what would follow
        menu = {other: {} for other in menu}
    return pick(menu, logits, temperature, random)


def read_line(answer: str, reply: Json) -> Text:
    text = _content(reply)
    lines = answer.strip().split("\n")
    for start in range(len(lines)):  # models often repeat the answer so far, or its last lines
        if text.startswith(echo := "\n".join(lines[start:])):
            text = text.removeprefix(echo).lstrip()
            break
    line, ended, _ = text.partition("\n")
    if not line.strip():
        raise BadReply("the reply is empty")
    return Text(line.strip(), "length" if reply["finish_reason"] == "length" and not ended else "end")


def _instructed(chat: Chat, instruction: str) -> Chat:
    so_far = f"Your answer so far:\n{chat.answer}\n\n" if chat.answer else ""
    return Chat(chat.system, f"{chat.user}\n\n{so_far}{instruction}")


def _content(reply: Json) -> str:
    if reply["finish_reason"] in (None, "content_filter", "abort", "error"):
        raise BadReply(f"the reply broke off with finish_reason {reply['finish_reason']!r}")
    return THOUGHT.sub("", reply["message"]["content"] or "").strip()


def _logits(menu: Menu, chosen: str, tokens: list[Json]) -> dict[str, float] | None:
    """From the rivals of the token that began the chosen word. An option that isn't among them gets none."""
    before = "".join(token["token"] for token in tokens).rfind(chosen)
    if before < 0:
        return None
    for token in tokens:
        if before < len(token["token"]):
            break
        before -= len(token["token"])
    lead, rivals = token["token"][:before], token.get("top_logprobs") or []
    odds, unclear = dict.fromkeys(menu, 0.0), 0.0
    for rival in rivals:
        start = rival["token"][before:] if rival["token"].startswith(lead) else ""
        begun = [option for option in menu if start and f'{option}"}}'.startswith(start)]
        if len(begun) == 1:
            odds[begun[0]] += math.exp(rival["logprob"])
        elif begun:
            unclear += math.exp(rival["logprob"])
    if len(rivals) < 2 or not odds[chosen] or unclear > UNCLEAR * sum(odds.values()):
        return None
    return {option: math.log(share) if share else -math.inf for option, share in odds.items()}
