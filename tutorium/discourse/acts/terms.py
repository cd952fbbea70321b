"""What each method reads in an utterance."""

import re
from functools import lru_cache

import snowballstemmer

LONGEST_SKIP = 30  # tokens; the paper sets no bound, but its utterances are shorter than this

# The paper replaced bits of code with tags by hand. Here the first pattern that matches names the token.
_TOKEN = re.compile(
    r"""(?P<URL>https?://\S+)
      | (?P<CODE>`[^`]{1,200}`)
      | (?P<MENTION>@\w+)
      | (?P<ARRAY_INDEXING>\w+\[\w*\])
      | (?P<METHOD_CALL>\w+\([^()\s]{0,80}\))
      | (?P<ARITHMETIC>\d+(?:\ ?[-+*/×÷=^]\ ?\d+)+)
      | (?P<NUMBER>\d+(?:[.,]\d+)*\b)
      | \w+(?:'\w+)? | [^\w\s]""",
    re.VERBOSE,
)
# These parts of speech are closed classes, so a list does a tagger's job.
_FUNCTION_WORDS = {
    "DT": "a an the this that these those each every either neither some any another",
    "CC": "and but or nor yet",
    "IN": "about above after against although among as at because before behind below between by during for "
    "from if in into near of off on onto over since than though through under unless until upon whether "
    "while with within without",
    "TO": "to",
}
_TAGS = {word: tag for tag, words in _FUNCTION_WORDS.items() for word in words.split()}
_stem = lru_cache(2**16)(snowballstemmer.stemmer("english").stemWord)


def tokens(text: str) -> list[str]:
    """Lower-case words and punctuation, with tags for code, links, numbers and the like."""
    return [found.lastgroup or found[0] for found in _TOKEN.finditer(text.lower().replace("’", "'"))]


def stems(text: str) -> list[str]:
    """Function words as their parts of speech, and other words stemmed."""
    return [_TAGS.get(token) or _stem(token) for token in tokens(text)]


def skip_bigrams(text: str) -> list[str]:
    """Every two tokens in the order that they were said, whatever lies between."""
    said = tokens(text)
    return [f"{one} {other}" for at, one in enumerate(said) for other in said[at + 1 : at + 2 + LONGEST_SKIP]]


def leading_tokens(text: str, count: int) -> list[str]:
    return [f"{at} {token}" for at, token in enumerate(tokens(text)[:count])]
