"""What a fetch request means: "Bring me the nearest red mug, please" as categories, colours and an order.

Every word is either understood or refused by name, since a dropped "not" or "behind" would send
the robot to the wrong object. A category's name wins over the grammar.
"""

from __future__ import annotations

import difflib
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from lkcat.errors import MAX_QUERY_LENGTH, InputError
from lkcat.model.model import Model
from lkcat.scene.detection.learned.things import thing_called, things
from lkcat.scene.detection.learned.words import is_english
from lkcat.scene.settings import PipelineSettings
from lkcat.scene.world.query import Order, Query, Wanted

Words = tuple[str, ...]

_HINTS, _SIMILAR_SPELLING = 3, 0.65
"""How many names are suggested for an unknown one, and their least `difflib` ratio."""
_LEXICONS = 8


class NotUnderstoodError(InputError):
    """A request with a word that the grammar cannot honour."""


class UnknownCategoryError(InputError):
    """A request for something that the model was never taught."""


class NoWordError(UnknownCategoryError):
    """A name with something in it that is no word, and so can never be found."""


class _Role(Enum):
    FILLER, ARTICLE, COLOUR, ORDER, OR, COMMA, REFUSED = range(7)


class _Token(NamedTuple):
    text: str
    role: _Role | None = None
    value: str = ""
    name: str | None = None


def _words(text: str) -> Words:
    """Words and symbols, without letter case, sentence marks or the separators of `coffee_cup`."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return tuple(re.findall(r"[^\W_]+(?:'[^\W_]+)*|[^\s_.!?;:\"'()\u201c\u201d\u2018\ufeff-]", folded))


def _phrases(role: _Role, listed: str, value: str = "") -> dict[Words, tuple[_Role, str]]:
    return {_words(phrase): (role, value or phrase.strip()) for phrase in listed.split("|")}


_GRAMMAR = {
    **_phrases(
        _Role.FILLER,
        "fetch|bring|get|find|grab|give|hand|pass|take|show|locate|pick up|pick|look for|search for|go|"
        "go and|where is|where's|where are|is there|do you see|me|us|for me|for us|to me|to us|please|"
        "kindly|now|thanks|thank you|can you|could you|would you|will you|can i have|"
        "could i have|may i have|can i get|i want|i need|i would like|i'd like|i want you to|i need you to|"
        "hey|hi|hello|ok|okay|robot|um|uh|just|either",
    ),
    **_phrases(_Role.ARTICLE, "a|an|the|some|any|one|1|one of the|a pair of|the pair of"),
    **_phrases(_Role.COLOUR, "red|orange|yellow|green|blue|purple|pink|brown|black|white|grey"),
    **_phrases(_Role.COLOUR, "gray", "grey"),
    **_phrases(_Role.COLOUR, "violet", "purple"),
    **_phrases(_Role.ORDER, "nearest|closest|nearest to you|closest to you", "nearest"),
    **_phrases(_Role.ORDER, "farthest|furthest", "farthest"),
    **_phrases(_Role.ORDER, "leftmost|left most|left|on the left", "leftmost"),
    **_phrases(_Role.ORDER, "rightmost|right most|on the right", "rightmost"),
    **_phrases(_Role.OR, "or"),
    **_phrases(_Role.COMMA, ","),
    **_phrases(
        _Role.REFUSED,
        "not|no|don't|never|except|but|without|my|your|his|her|our|their|this|that|other|another|and|all|"
        "behind|beside|next to|near|under|above|on|in|from|with|of",
    ),
}

# Everyday words for one thing. Each stands for the first of its row that the model knows.
_SAME_THING = (
    ("cup", "mug", "coffee cup", "coffee mug", "tea cup", "teacup"),
    ("phone", "telephone"),
    ("mobile phone", "cell phone", "cellphone", "smartphone"),
    ("laptop", "laptop computer"),
    ("mouse", "computer mouse"),
    ("keyboard", "computer keyboard"),
    ("monitor", "screen", "computer monitor"),
    ("backpack", "back pack", "rucksack"),
    ("trash can", "bin", "wastebasket"),
)
_IRREGULAR = {"mouse": "mice", "knife": "knives", "shelf": "shelves", "person": "people"}


def _inflections(words: Words) -> Iterator[Words]:
    """The plural of a name, and its singular in case the folder was called `cups`."""
    *head, last = words
    forms = [_IRREGULAR.get(last, last + "s"), last + "es", re.sub("y$", "ies", last)]
    forms += [re.sub("ies$", "y", last), re.sub("(?<=[^s])s$", "", last), re.sub("(?<=[sxho])es$", "", last)]
    return ((*head, form) for form in forms if (form,) not in _GRAMMAR)


@functools.lru_cache(_LEXICONS)
def _lexicon(
    names: tuple[str, ...], synonyms: tuple[tuple[str, str], ...], listed: tuple[str, ...] | None
) -> dict[Words, str]:
    """Every way to say each name. An earlier way wins: the name, the model's synonyms, everyday words.

    With `listed`, those names follow, and then all everyday things.
    """
    lexicon: dict[Words, str] = {}

    def add(pairs: Iterable[tuple[str, str]]) -> None:
        spelled = [(words, name) for text, name in pairs if (words := _words(text))]
        inflected = [(form, name) for words, name in spelled for form in _inflections(words)]
        for words, name in spelled + inflected:
            lexicon.setdefault(words, name)

    add((name, name) for name in names)
    add((word, name) for word, name in synonyms if name in names)
    for row in _SAME_THING:
        known = [lexicon[words] for words in map(_words, row) if words in lexicon]
        add((word, name) for name in known[:1] for word in row)
    if listed is not None:
        for group in (names, listed):
            add((name, name) for name in group)
            add((word, name) for name in group if (thing := thing_called(name)) for word in thing.names)
        add((word, word) for thing in things() for word in thing.names if not _is_filler(word))
    return lexicon


def _is_filler(word: str) -> bool:
    return _GRAMMAR.get(_words(word), (None,))[0] is _Role.FILLER


@functools.cache
def _words_of_things() -> frozenset[str]:
    return frozenset(word for thing in things() for name in thing.names for word in _words(name))


def _with_new_name(clause: list[_Token], names: list[str]) -> list[_Token]:
    """The clause with one name in place of a run of words that the grammar does not know.

    Before a known thing, and beside one of `names`, only the words of other things count: "cup holder" and
    "cable tester" are names, and "big cup" is not.
    """
    places = [index for index, token in enumerate(clause) if token.role is None]
    run = clause[places[0] : places[-1] + 1] if places else []
    strange = {token.text for token in run if token.role is None and token.name is None}
    is_phrase = all(token.role is None or token.text == "of" for token in run)
    if not (is_phrase and (strange or len(run) > 1)):
        return clause
    is_qualified = run[-1].name or any(token.name in names for token in run)
    if is_qualified and not strange <= _words_of_things():
        return clause
    text = " ".join(token.text for token in run)
    return [*clause[: places[0]], _Token(text, name=text), *clause[places[-1] + 1 :]]


def _tokens(words: Words, lexicon: Mapping[Words, str]) -> Iterator[_Token]:
    """The longest name or phrase at each place. A word such as "orange" can be both."""
    longest = max(map(len, [*lexicon, *_GRAMMAR]))
    start = 0
    while start < len(words):
        spans = (words[start : start + length] for length in range(longest, 0, -1))
        span = next((s for s in spans if s in lexicon or s in _GRAMMAR), words[start : start + 1])
        role, value = _GRAMMAR.get(span, (None, ""))
        yield _Token(" ".join(span), role, value, lexicon.get(span))
        start += len(span)


def _clauses(tokens: list[_Token]) -> list[list[_Token]]:
    """The alternatives. A comma separates only a list that has an "or", or it would mean "and"."""
    separators = (_Role.OR, _Role.COMMA) if any(t.role is _Role.OR for t in tokens) else ()
    clauses: list[list[_Token]] = [[]]
    for token in tokens:
        if token.role in separators:
            clauses.append([])
        else:
            clauses[-1].append(token)
    return clauses


def _noun(clause: list[_Token], names: list[str], lexicon: Mapping[Words, str]) -> _Token | None:
    """The token that names the object, once every other word of the clause is accounted for."""
    named = [token for token in clause if token.name is not None]
    noun = max(reversed(named), key=lambda token: token.role is None, default=None)
    stray = [t for t in clause if t is not noun and t.role in (None, _Role.REFUSED)]
    if not stray:
        return noun
    text = " ".join(token.text for token in stray)
    if noun is None and all(token.role is None for token in stray):
        raise UnknownCategoryError(f"unknown category {text!r}{_advice(text, names, lexicon)}")
    raise NotUnderstoodError(
        f"cannot honour {text!r}: ask for a category, with a colour or nearest, farthest, leftmost or "
        "rightmost if you like, or teach the object under a name of its own"
    )


def _advice(text: str, names: list[str], lexicon: Mapping[Words, str]) -> str:
    if not names:
        return "; the model knows nothing yet, so teach it first"
    hint = _hint(text, names, lexicon)
    return f"{hint}{' Known' if hint else '; known'}: {', '.join(names)}"


def _hint(text: str, names: list[str], lexicon: Mapping[Words, str]) -> str:
    spellings = {" ".join(words): name for words, name in lexicon.items()}
    close = [
        spellings[s]
        for s in difflib.get_close_matches(text, spellings, n=2 * _HINTS, cutoff=_SIMILAR_SPELLING)
    ]
    close += [name for name in names if set(_words(name)) & set(text.split())]
    return f"; did you mean {' or '.join(list(dict.fromkeys(close))[:_HINTS])}?" if close else ""


def _only(role: _Role, tokens: Iterable[_Token]) -> str:
    values = list(dict.fromkeys(token.value for token in tokens if token.role is role))
    if len(values) > 1:
        raise NotUnderstoodError(f"cannot honour both {values[0]!r} and {values[1]!r}: ask for one of them")
    return values[0] if values else ""


def _same(name: str, others: Iterable[str]) -> Iterator[str]:
    meaning = thing_called(name) or _words(name)
    return (other for other in others if (thing_called(other) or _words(other)) == meaning)


def parse_query(
    text: str,
    categories: Iterable[str],
    synonyms: Mapping[str, str] | None = None,
    kinds: Mapping[str, str] | None = None,
    listed: Sequence[str] | None = None,
    is_word: Callable[[str], bool] = bool,
) -> Query:
    """Read a request against a model's `categories`, `synonyms` and the `kinds` of its particular objects.

    With `listed`, the spellings that objects come with, any other name made of words is understood too.
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise NotUnderstoodError(f"the request is over the limit of {MAX_QUERY_LENGTH} characters")
    kinds = kinds or {}
    names = list(dict.fromkeys([*categories, *filter(None, kinds.values())]))

    def wanted(name: str, colour: str = "") -> Wanted:
        particular = (own for own, kind in kinds.items() if kind == name)
        return Wanted(name, frozenset([name, *particular, *_same(name, listed or ())]), colour)

    if text.strip() in names:
        return Query((wanted(text.strip()),))
    lexicon = _lexicon(
        tuple(names), tuple((synonyms or {}).items()), None if listed is None else tuple(listed)
    )
    alternatives: list[Wanted] = []
    modifiers: list[_Token] = []
    waiting: list[str] = []  # the "red" of "a red or blue cup"
    carried: list[str] = []  # the "red" of "a red cup or bottle"
    for clause in _clauses(list(_tokens(_words(text), lexicon))):
        clause = clause if listed is None else _with_new_name(clause, names)
        new = (token.text for token in clause if token.name and _words(token.text) not in lexicon)
        if nonsense := [
            w for name in new for w in name.split() if w not in _words_of_things() and not is_word(w)
        ]:
            hint = _hint(nonsense[0], names, lexicon)
            raise NoWordError(
                f"{nonsense[0]!r} is no word that the detector knows{hint or '; teach the object'}"
            )
        noun = _noun(clause, names, lexicon)
        rest = [token for token in clause if token is not noun]
        modifiers += rest
        if colour := _only(_Role.COLOUR, rest):
            waiting.append(colour)
        if noun is not None and noun.name is not None:
            fresh_start = any(token.role is _Role.ARTICLE for token in rest)
            carried, waiting = waiting or ([] if fresh_start else carried), []
            alternatives += [wanted(noun.name, colour) for colour in carried or [""]]
    if not alternatives:
        raise NotUnderstoodError(f"the request {text!r} names no object; try 'fetch a cup'")
    alternatives += [wanted(alternatives[-1].name, colour) for colour in waiting]  # "a red cup or a blue one"
    return Query(tuple(dict.fromkeys(alternatives)), Order(_only(_Role.ORDER, modifiers) or "best"))


def understand(
    text: str, model: Model, settings: PipelineSettings | None = None, labels: Sequence[str] | None = None
) -> Query:
    """Any name is understood where the detector is at work, or where another node gives `labels`."""
    listed = settings.listed_names if settings and settings.uses_detector(model) else None
    is_word = bool if listed is None or labels is not None else is_english
    if labels is not None and settings and settings.box_labels:
        listed = (*labels, *(listed or ()))
    return parse_query(text, model.categories, model.synonyms, model.kinds, listed, is_word)
