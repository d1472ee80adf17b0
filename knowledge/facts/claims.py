"""What an English sentence claims, by patterns. When in doubt there is no claim, and so no conflict."""

import re
import unicodedata

import msgspec

from .names import folded

_LONGEST_SENTENCE = 400
_ADVERBS = r"(?:(?:really|also|still|now|currently|actually|much|just) )*"
_LIKING = re.compile(
    rf"(?P<subject>i|we) {_ADVERBS}(?P<no>do not |don't |dont |no longer |never )?{_ADVERBS}"
    r"(?P<verb>prefer|like|love|enjoy|dislike|hate) (?P<object>.+)",
    re.I,
)
_ROLE = re.compile(r"(.+) as (?:my|our) (.+)", re.I)
_RATHER = re.compile(r"(.+?) (?:over|to|instead of|rather than) (.+)", re.I)
_BEING = re.compile(
    r"(?P<subject>.+?) (?P<adverbs>(?:now |still |no longer )*)"
    r"(?P<verb>(?:has |have )?moved to|lives? in|(?:is|are|am)(?:n't)?)"
    rf" (?P<more>{_ADVERBS}(?:not |no longer )?)(?P<object>.+)",
    re.I,
)
_PLACE = re.compile(r"(in|at|on) (.+)", re.I)
_DAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b", re.I)
_AFTERTHOUGHT = re.compile(r",? (?:now|any ?more|instead|these days)$", re.I)
# Replacing such a text for one of its claims would lose the others.
_MORE_THAN_ONE = re.compile(
    r"[.!?] |[;\n]|\?$|\b(?:but|because|if|unless|when|while|although)\b"
    r"|(?:\band\b|,).* (?:is|are|am|i|we|has|have|lives?|moved|likes?|loves?|hates?|prefers?) ",
    re.I,
)
_VAGUE = re.compile(r"(?:it|this|that|these|those|there|here|he|she|they|what|an?|some|one)\b", re.I)
_FAVOURITE = re.compile(r"(?:my|our) (?:favou?rite|preferred) ", re.I)
_WHEREABOUTS = {"is in", "is at", "is on"}
_OPPOSITES = {"down": "up", "off": "on", "disabled": "enabled", "closed": "open", "false": "true"}
_OPPOSITES |= {"offline": "online", "failing": "passing", "private": "public", "slow": "fast"}
# To prefer one of a line is to prefer it to the others. Of any other two things, we cannot tell.
_ALTERNATIVES = [
    line.split(", ")
    for line in (
        "tea, coffee",
        "tabs, spaces",
        "dark mode, light mode",
        "vim, neovim, emacs, nano, helix, vscode, vs code",
        "bash, zsh, fish",
        "npm, yarn, pnpm",
        "pip, poetry, uv",
        "linux, macos, windows",
    )
]
# A thing can be many of these at once.
_DESCRIPTION = re.compile(
    r"(?:an?|very|too|quite|so|also|being|\w+ed (?:by|in|on|to|with|for|at)|\w+ing \w+|big|small|large"
    r"|old|new|good|bad|broken|flaky|ready|stable|busy|empty|full|important|deprecated|required|running|done"
    r"|\w{3,}ed|\w{3,}[ai]ble|\w{3,}less|warm|cold|hot|healthy|idle|stale|live|secure|safe|optional|free|cheap"
    r"|expensive|huge|tiny|fine|ok|read-only|missing|working)\b",
    re.I,
)


class Claim(msgspec.Struct, kw_only=True):
    subject: str
    predicate: str
    object: str
    negated: bool = False
    # It tells of a change or a preference, so it replaces what it conflicts with.
    is_news: bool = False
    # What the object is preferred to.
    over: str | None = None
    # What it is preferred as.
    role: str | None = None


def claim_in(text: str) -> tuple[Claim, str] | None:
    """The claim and its topic. Only claims of one topic can conflict."""
    sentence = re.sub(r"[^\S\n]+", " ", text.replace("\u2019", "'")).rstrip(".! ")
    if len(sentence) > _LONGEST_SENTENCE or _MORE_THAN_ONE.search(sentence) or "[REDACTED]" in sentence:
        return None
    sentence, afterthoughts = _AFTERTHOUGHT.subn("", sentence)
    if found := _LIKING.fullmatch(sentence):
        return _liking(found)
    if (found := _BEING.fullmatch(sentence)) and not _VAGUE.match(found["subject"]):
        return _being(found, bool(afterthoughts))
    return None


def conflict(one: Claim, other: Claim) -> bool:
    """For two of one topic."""
    predicates = {one.predicate, other.predicate}
    # Being somewhere says nothing of where one lives.
    if "lives in" in predicates and predicates & _WHEREABOUTS:
        return False
    if _value(one.object) == _value(other.object):
        return _is_denial(one) != _is_denial(other)
    is_other_sense = len(predicates) == 2 and predicates <= _WHEREABOUTS
    return not (one.negated or other.negated or is_other_sense)


def agree(one: Claim, other: Claim) -> bool:
    return _value(one.object) == _value(other.object) and _is_denial(one) == _is_denial(other)


def passed_over(claim: Claim) -> list[str]:
    """The topics of the things that this one is preferred to."""
    if claim.predicate != "prefer" or claim.negated or claim.role:
        return []
    chosen = _value(claim.object)
    others = [claim.over] if claim.over else next((line for line in _ALTERNATIVES if chosen in line), [])
    return [_liking_topic(claim.subject, other) for other in others if _value(other) != chosen]


def outranks(new: Claim, old: Claim) -> bool:
    """Whether preferring one thing to another ends an earlier preference for that other."""
    return (
        old.predicate == "prefer" and not old.negated and _value(old.over or new.object) == _value(new.object)
    )


def _liking_topic(subject: str, thing: str) -> str:
    return f"{subject.lower()} like {_value(thing)}"


def _liking(found: re.Match[str]) -> tuple[Claim, str] | None:
    verb, thing, subject = found["verb"].lower(), found["object"], found["subject"]
    is_against = verb in ("dislike", "hate")
    if is_against and found["no"]:
        return None
    claim = Claim(
        subject=subject, predicate=verb, object=thing, negated=is_against or bool(found["no"]), is_news=True
    )
    if role := _ROLE.fullmatch(thing):
        claim.object = role[1]
    if verb == "prefer" and not claim.negated and (rather := _RATHER.fullmatch(claim.object)):
        claim.object, claim.over = rather.groups()
    claim.role = role and role[2]
    topic = f"{subject.lower()} choose {folded(role[2])}" if role else _liking_topic(subject, claim.object)
    return claim, topic


def _being(found: re.Match[str], is_news: bool) -> tuple[Claim, str]:
    subject, verb, thing = found["subject"], found["verb"].lower(), found["object"]
    adverbs = f"{found['adverbs']}{found['more']}".lower().split()
    is_news = is_news or "now" in adverbs or "longer" in adverbs or bool(_FAVOURITE.match(subject))
    negated = "not" in adverbs or "longer" in adverbs or verb.endswith("n't")
    # A person or a product is many things. "The port" and "Ann's editor" are one.
    is_named = subject.lower() in ("i", "we") or all(word.istitle() for word in subject.split())
    if verb.endswith(("to", "in")):
        predicate, sense = ("moved to" if verb.endswith("to") else "lives in"), "place"
        is_news = is_news or predicate == "moved to"
    elif place := _PLACE.fullmatch(thing):
        predicate, thing = f"is {place[1].lower()}", place[2]
        sense = f"{predicate} {_value(thing)}" if is_named and thing[0].islower() else "place"
        sense = "day" if _DAY.match(thing) else sense
    elif thing.lstrip("+-$v")[:1].isdigit():
        # After an amount and its unit comes what is measured: "180 cm tall", "3 years old".
        predicate, sense = "is", " ".join(["number", *_plain(thing).split()[2:]])
    else:
        is_one_of_many = is_named or "also" in adverbs or _DESCRIPTION.match(thing)
        is_paired = _value(thing) in _OPPOSITES.values()
        predicate, sense = "is", f"is {_value(thing)}" if is_one_of_many or is_paired else "value"
    claim = Claim(subject=subject, predicate=predicate, object=thing, negated=negated, is_news=is_news)
    return claim, f"{folded(subject).removeprefix('the ')} {sense}"


def _plain(thing: str) -> str:
    """Punctuation counts within a value: 3.11 is not 3-11, nor is -5 the same as 5."""
    return unicodedata.normalize("NFKC", thing).casefold().strip("\"'` ").removeprefix("the ")


def _value(thing: str) -> str:
    return _OPPOSITES.get(_plain(thing), _plain(thing))


def _is_denial(claim: Claim) -> bool:
    return claim.negated != (_plain(claim.object) in _OPPOSITES)
