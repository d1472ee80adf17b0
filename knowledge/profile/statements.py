"""Finding, without a model, the English sentences in which a user states something lasting."""

import re
from collections.abc import Iterator

from .document import CONSTRAINTS, IDENTITY, PREFERENCES, gist_of
from .edits import Edit

_SHORTEST, _LONGEST = 3, 50
# Pasted code, quoted text and what a client wraps in tags are not the user's own words.
_NOT_SAID = re.compile(
    r"(?ms)^[ \t]*```.*?(?:^[ \t]*```|\Z)|^<([\w-]+)[^>\n]*>.*?(?:</\1>|\Z)|^(?:>|\t|    )[^\n]*"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n")
_OPENING = re.compile(r"(?i)(?:(?:also|and|but|oh|ok|okay|btw|by the way|fyi|please|no|note)[,:]?\s+)*")
_REMEMBER = re.compile(
    r"(?i)(?:remember|keep in mind|for future reference)(?: that\s|[:,]\s*"
    r"|\s(?=I\b|my\b|to (?:always|never)))"
)
_PASSING = re.compile(
    r"(?i)\?$|\[REDACTED|\b(?:for now|right now|today|this (?:time|once|one|task|session|file|pr|case)"
    r"|never ?mind|always (?:fails|gets?|returns|crashes|the same)"
    r"|never (?:seen|saw|got|said|asked|heard|worked))\b"
)
_KINDS = [
    (CONSTRAINTS, r"(?:you (?:must|should) )?(?:never|(?:do not|don't) ever|under no circumstances)\b"),
    (CONSTRAINTS, r"(?:from now on|going forward|in (?:the )?future),? (?:please )?never\b"),
    (PREFERENCES, r"(?:you (?:must|should) )?always\b|(?:from now on|going forward|in (?:the )?future)\b"),
    (PREFERENCES, r"I (?:(?:really|generally|usually|strongly) )?(?:prefer|always|never use)\b|my prefer"),
    (PREFERENCES, r"I want you to (?:always|never)\b|.* from now on\W*$"),
    (IDENTITY, r"my (?:name|role|job|time ?zone|pronouns) (?:is|are)\b|I (?:work (?:at|for|as)|live in)\b"),
    (
        IDENTITY,
        r"I(?: am|'m) (?:based in|an? (?:[\w-]+ ){0,3}(?:engineer|developer|scientist|student|designer))\b",
    ),
]


def statements_in(turn: str) -> Iterator[Edit]:
    for line in _SENTENCE_END.split(_NOT_SAID.sub("", turn.replace("\r\n", "\n"))):
        sentence = gist_of(line)
        if not _SHORTEST <= sentence.count(" ") + 1 <= _LONGEST or _PASSING.search(sentence):
            continue
        sentence = _OPENING.sub("", sentence, count=1)
        if asked := _REMEMBER.match(sentence):
            sentence = sentence[asked.end() :].removeprefix("to ")
        plain = sentence.replace("\u2019", "'")
        kinds = (section for section, pattern in _KINDS if re.match(pattern, plain, re.IGNORECASE))
        if sentence and (section := next(kinds, PREFERENCES if asked else None)):
            yield Edit(section, sentence[0].upper() + sentence[1:])
