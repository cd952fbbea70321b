"""A menu as the constraints under which vLLM walks all of it in one request.

A grammar over token ids keeps each step to its own options, in their own spelling. vLLM takes
log-probabilities after the grammar but before `allowed_token_ids`. So the grammar admits every option, and
the list leaves out those that `pick` would pass over: they are scored, yet the chain goes on.
"""

from dataclasses import dataclass, field

from tutorium.errors import TutoriumError
from tutorium.models.model import Menu, onward
from tutorium.models.tokens import ChatTokenizer

MOST_SCORED = 128  # vLLM's limit on `logprob_token_ids`


@dataclass
class Chain:
    scored: set[int] = field(default_factory=set)  # the first token of every option
    allowed: set[int] = field(default_factory=set)  # every token of the options that may be taken
    grammar: str = ""
    length: int = 0  # tokens on the longest path


def plan(tokenizer: ChatTokenizer, answer: str, menu: Menu) -> Chain:
    """The whole chain, or only its first step where the whole has too many options to score."""
    chain = _compile(tokenizer, answer, menu)
    if len(chain.scored) > MOST_SCORED:
        chain = _compile(tokenizer, answer, {option: {} for option in menu})
    if len(chain.scored) > MOST_SCORED:
        raise TutoriumError(f"vLLM scores at most {MOST_SCORED} options in a choice. Shorten the codebook.")
    return chain


def _compile(tokenizer: ChatTokenizer, answer: str, menu: Menu) -> Chain:
    chain = Chain()
    rules: dict[str, str] = {}  # names by definition, so that equal menus share one
    seen: dict[int, tuple[str, int]] = {}

    def rule(answer: str, menu: Menu) -> tuple[str, int]:
        """The name of the menu's rule, and the tokens on its longest path."""
        if id(menu) not in seen:
            tokens, branches, longest = tokenizer.options(answer, menu), [], 0
            for option, ids in tokens.items():
                rest, length = rule(f"{answer} {option}", menu[option]) if menu[option] else ("", 0)
                branches.append("".join(f"Token({token}) " for token in ids) + rest)
                longest = max(longest, len(ids) + length if rest else 1)  # a last word's first token will do
                chain.scored.add(ids[0])
            chain.allowed.update(token for option in onward(menu) for token in tokens[option])
            seen[id(menu)] = rules.setdefault(" | ".join(branches), f"menu{len(rules)}"), longest
        return seen[id(menu)]

    root, chain.length = rule(answer, menu)
    chain.grammar = "\n".join([f"root ::= {root}", *(f"{name} ::= {body}" for body, name in rules.items())])
    return chain
