"""What a request means: "Bring me two red mugs next to the laptop, please" as a `Query`.

Every word is either understood or refused by name, since a dropped "not" or "above" would send
the robot to the wrong object. A category's name wins over the grammar.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from lkcat.errors import MAX_QUERY_LENGTH, InputError
from lkcat.model.model import Model
from lkcat.scene.detection.learned.things import thing_called, things
from lkcat.scene.detection.learned.words import is_english
from lkcat.scene.settings import MAX_OBJECTS, PipelineSettings
from lkcat.scene.world.lexicon import advice, hint_for, lexicon_of
from lkcat.scene.world.query import ANYTHING, Order, Query, Relation, Wanted
from lkcat.scene.world.words import (
    CONTAINERS,
    DELIVERING,
    GRAMMAR,
    PAIRS,
    SURFACES,
    Role,
    Words,
    plural,
    split,
)

_MOST_CONTENTS = 3
"""Words, as in "hot green tea"."""


class NotUnderstoodError(InputError):
    """A request with a word that the grammar cannot honour."""


class UnknownCategoryError(InputError):
    """A request for something that the model was never taught."""


class NoWordError(UnknownCategoryError):
    """A name with something in it that is no word, and so can never be found."""


class _Token(NamedTuple):
    text: str
    role: Role | None = None
    value: str = ""
    name: str | None = None


@functools.cache
def _words_of_things() -> frozenset[str]:
    return frozenset(word for thing in things() for name in thing.names for word in split(name))


def _with_new_name(clause: list[_Token], names: list[str]) -> list[_Token]:
    """The clause with one name in place of a run of words that the grammar does not know.

    Before a known thing, and beside one of `names`, only the words of other things count: "cup holder" and
    "cable tester" are names, and "big cup" is not.
    """
    places = [index for index, token in enumerate(clause) if token.role is None]
    run = clause[places[0] : places[-1] + 1] if places else []
    strange = {token.text for token in run if token.role is None and token.name is None}
    is_phrase = all(token.role in (None, Role.NUMBER) or token.text == "of" for token in run)
    if not (is_phrase and (strange or len(run) > 1)):
        return clause
    is_qualified = run[-1].name or any(token.name in names for token in run)
    if is_qualified and not strange <= _words_of_things():
        return clause
    text = " ".join(token.text for token in run)
    return [*clause[: places[0]], _Token(text, name=text), *clause[places[-1] + 1 :]]


def _tokens(words: Words, lexicon: Mapping[Words, str]) -> Iterator[_Token]:
    """The longest name or phrase at each place. A word such as "orange" can be both."""
    longest = max(map(len, [*lexicon, *GRAMMAR]))
    start = 0
    while start < len(words):
        spans = (words[start : start + length] for length in range(longest, 0, -1))
        span = next((s for s in spans if s in lexicon or s in GRAMMAR), words[start : start + 1])
        role, value = GRAMMAR.get(span, (None, ""))
        if role is None and len(span) == 1 and span[0].isascii() and span[0].isdecimal():
            role, value = (Role.NUMBER, str(int(span[0]))) if 1 < int(span[0]) <= MAX_OBJECTS else (None, "")
        yield _Token(" ".join(span), role, value, lexicon.get(span))
        start += len(span)


def _clauses(tokens: list[_Token]) -> list[list[_Token]]:
    """The alternatives. A comma separates only a list that has an "or", or it would mean "and".

    All cups and bottles are all things that are a cup or a bottle.
    """
    if any(token.role is Role.EVERY for token in tokens):
        tokens = [token._replace(role=Role.OR) if token.text == "and" else token for token in tokens]
    separators = (Role.OR, Role.COMMA) if any(t.role is Role.OR for t in tokens) else ()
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
    stray = [t for t in clause if t is not noun and t.role in (None, Role.REFUSED, Role.RELATION)]
    if not stray:
        return noun
    text = " ".join(token.text for token in stray)
    if noun is None and all(token.role is None for token in stray):
        raise UnknownCategoryError(f"unknown category {text!r}{advice(text, names, lexicon)}")
    raise NotUnderstoodError(
        f"cannot honour {text!r}: ask for a category by its number, colour, size or place, "
        "or teach the object under a name of its own"
    )


def _only(role: Role, tokens: Iterable[_Token]) -> str:
    values = list(dict.fromkeys(token.value for token in tokens if token.role is role))
    if len(values) > 1:
        raise NotUnderstoodError(f"cannot honour both {values[0]!r} and {values[1]!r}: ask for one of them")
    return values[0] if values else ""


def _same(name: str, others: Iterable[str]) -> Iterator[str]:
    meaning = thing_called(name) or split(name)
    return (other for other in others if (thing_called(other) or split(other)) == meaning)


@dataclass(frozen=True)
class _Reader:
    """Reads requests against the names of one model. See `parse_query`."""

    names: list[str]
    kinds: Mapping[str, str]
    listed: Sequence[str] | None
    lexicon: Mapping[Words, str]
    is_word: Callable[[str], bool]

    def wanted(self, name: str, colour: str = "") -> Wanted:
        particular = (own for own, kind in self.kinds.items() if kind == name)
        return Wanted(name, frozenset([name, *particular, *_same(name, self.listed or ())]), colour)

    def request(self, tokens: list[_Token]) -> Query:
        """Things, and then where they are. A relation is that of the thing that was named just before it."""
        starts = [at for at, token in enumerate(tokens) if token.role is Role.RELATION and not token.name]
        ends = [*starts, len(tokens)]
        query = self._things(tokens[: ends[0]])
        for start, end in zip(starts, ends[1:], strict=True):
            if not (surface := self._surface(tokens[start], tokens[start + 1 : end])):
                if not any(token.name or token.role in (None, Role.ANY) for token in tokens[start + 1 : end]):
                    raise NotUnderstoodError(f"cannot honour {tokens[start].text!r} without a thing after it")
                return replace(
                    _related(query, tokens[start]), landmark=self._landmark(query, tokens[start + 1 :])
                )
            if query.surface not in ("", surface):
                raise NotUnderstoodError(f"cannot honour both {query.surface!r} and {surface!r}")
            query = replace(query, surface=surface)
        return query

    def _landmark(self, query: Query, tokens: list[_Token]) -> Query:
        landmark = self.request(tokens)
        if landmark.count or any(token.role is Role.EVERY for token in tokens):
            raise NotUnderstoodError(f"cannot honour a number of {plural(str(landmark))} as a landmark")
        if any(one.categories == query.categories for one in landmark.alternatives[1:]):
            raise NotUnderstoodError(
                f"cannot honour 'or' after a place, where {query} could be object or landmark"
            )
        return replace(landmark, another=False)  # No object is its own landmark anyway.

    def _surface(self, relation: _Token, tokens: list[_Token]) -> str:
        words = [token for token in tokens if token.role not in (Role.FILLER, Role.ARTICLE, Role.COMMA)]
        if relation.value not in ("on", "from") or len(words) != 1 or words[0].name in self.names:
            return ""
        return SURFACES.get(words[0].text, "")

    def _things(self, tokens: list[_Token]) -> Query:
        tokens, contents = _without_contents(tokens)
        alternatives: list[Wanted] = []
        modifiers: list[_Token] = []
        waiting: list[str] = []  # the "red" of "a red or blue cup"
        carried: list[str] = []  # the "red" of "a red cup or bottle"
        are_apart = is_plural = False
        for clause in _with_colours(_clauses(tokens)):
            noun = _noun(clause := self._with_any_name(clause), self.names, self.lexicon)
            is_one = noun is not None and noun.text.rpartition(" ")[2] in PAIRS
            rest = [token for token in clause if token is not noun and not (is_one and "pair" in token.text)]
            is_any = noun is None and any(token.role is Role.ANY for token in rest)
            fresh_start = is_any or any(
                token.role in (Role.ARTICLE, Role.NUMBER, Role.ANOTHER) for token in rest
            )
            are_apart |= fresh_start and bool(alternatives)
            modifiers += rest
            if colour := _only(Role.COLOUR, rest):
                waiting.append(colour)
            if is_any or noun:
                carried, waiting = waiting or ([] if fresh_start else carried), []
                kind = self.wanted(noun.name) if noun and noun.name else self._anything()
                alternatives += [kind._replace(colour=colour) for colour in carried or [""]]
            if noun and noun.name and not any(token.text == "one of the" for token in rest):
                is_plural |= noun.text == plural(noun.text) and noun.name != plural(noun.name)
        if not alternatives:
            said = " ".join(token.text for token in tokens)
            raise NotUnderstoodError(f"the request {said!r} names no object; try 'fetch a cup'")
        alternatives += [
            alternatives[-1]._replace(colour=colour) for colour in waiting
        ]  # "... or a blue one"
        alternatives += self._named_after(contents, alternatives)
        query = _modified(Query(tuple(dict.fromkeys(alternatives)), contents=contents), modifiers, is_plural)
        if are_apart and (query.count or query.another or query.order.by_size):
            raise NotUnderstoodError(
                "cannot honour a number, a size or 'another' for only one of the alternatives"
            )
        return query

    def _anything(self) -> Wanted:
        return Wanted(ANYTHING, frozenset([*self.names, *(self.listed or ())]), is_any=True)

    def _named_after(self, contents: str, containers: list[Wanted]) -> list[Wanted]:
        """A water bottle is a bottle of water."""
        compounds = ((self.lexicon.get(split(f"{contents} {one.name}")), one.colour) for one in containers)
        return [
            self.wanted(name, colour)
            for name, colour in compounds
            if contents and name and name in self.names
        ]

    def _with_any_name(self, clause: list[_Token]) -> list[_Token]:
        if self.listed is None:
            return clause
        clause = _with_new_name(clause, self.names)
        new = (token.text for token in clause if token.name and split(token.text) not in self.lexicon)
        for word in (word for name in new for word in name.split()):
            if word not in _words_of_things() and not self.is_word(word):
                hint = hint_for(word, self.names, self.lexicon) or "; teach the object"
                raise NoWordError(f"{word!r} is no word that the detector knows{hint}")
        return clause


def _with_colours(clauses: list[list[_Token]]) -> Iterator[list[_Token]]:
    """Orange is the colour in "something orange" and "an orange or blue cup"."""
    for clause, following in zip(clauses, [*clauses[1:], []], strict=True):
        goes_on = bool(following) and following[0].role is Role.COLOUR and len(following) > 1
        is_colour = goes_on or any(token.role is Role.ANY and "what" not in token.text for token in clause)
        yield [
            token._replace(name=None) if is_colour and token.role is Role.COLOUR else token
            for token in clause
        ]


def _modified(query: Query, modifiers: list[_Token], is_plural: bool) -> Query:
    roles, order = {token.role for token in modifiers}, Order(_only(Role.ORDER, modifiers) or "best")
    several = {token.text for token in modifiers if token.role is Role.ANY and token.value == "every"}
    if order is not Order.BEST:
        several -= {"what", "what's"}  # "What is the biggest" asks for one.
    every = Role.EVERY in roles or bool(several) or (is_plural and order.by_size)
    count = int(_only(Role.NUMBER, modifiers) or 0)
    return replace(query, order=order, count=count, every=every, another=Role.ANOTHER in roles)


def _refuse_destinations(tokens: list[_Token]) -> None:
    """ "Bring the cup to the left" may say where it is to go, unless it is for the speaker."""
    texts = {token.text for token in tokens}
    for token in tokens if texts & DELIVERING and not texts & {"me", "us"} else ():
        is_place = token.role in (Role.RELATION, Role.ORDER) and not token.name
        if is_place and (token.text.split()[0] == "to" or token.text.endswith(("closer to", "nearer to"))):
            raise NotUnderstoodError(
                f"cannot honour {token.text!r}: say where the object is now, or leave it out"
            )


def _without_contents(tokens: list[_Token]) -> tuple[list[_Token], str]:
    """The tokens without the "of water" of a container, and those contents."""
    for at, (container, word) in enumerate(pairwise(tokens), 2):
        last = container.text.rpartition(" ")[2]
        if word.text == "of" and container.name and last in {*CONTAINERS, *map(plural, CONTAINERS)}:
            ends = (end for end in range(at, len(tokens)) if tokens[end].role not in (None, Role.COLOUR))
            end = next(ends, len(tokens))
            words = [token.text for token in tokens[at:end]]
            if 0 < len(words) <= _MOST_CONTENTS and all(text.replace(" ", "").isalpha() for text in words):
                return [*tokens[: at - 1], *tokens[end:]], " ".join(words)
    return tokens, ""


def _related(query: Query, word: _Token) -> Query:
    """With a relation. That of "the nearest cup to" takes the place of its order."""
    if word.value in ("to", "from"):
        order, relation = (
            (Order.NEAREST, Relation.NEAREST_TO)
            if word.value == "to"
            else (Order.FARTHEST, Relation.FARTHEST_FROM)
        )
        if query.order is not order:
            raise NotUnderstoodError(
                f"cannot honour {word.text!r}: say where the object is now, or leave it out"
            )
        return replace(query, order=Order.BEST, relation=relation)
    if (relation := Relation(word.value)).is_superlative and query.order is not Order.BEST:
        raise NotUnderstoodError(
            f"cannot honour both {query.order.value!r} and {word.text!r}: ask for one of them"
        )
    return replace(query, relation=relation)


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

    spellings = None if listed is None else tuple(listed)
    lexicon = lexicon_of(tuple(names), tuple((synonyms or {}).items()), spellings)
    reader = _Reader(names, kinds, listed, lexicon, is_word)
    if text.strip() in names:
        return Query((reader.wanted(text.strip()),))
    _refuse_destinations(tokens := list(_tokens(split(text), lexicon)))
    return reader.request(tokens)


def understand(
    text: str, model: Model, settings: PipelineSettings | None = None, labels: Sequence[str] | None = None
) -> Query:
    """Any name is understood where the detector is at work, or where another node gives `labels`."""
    listed = settings.listed_names if settings and settings.uses_detector(model) else None
    is_word = bool if listed is None or labels is not None else is_english
    if labels is not None and settings and settings.box_labels:
        listed = (*labels, *(listed or ()))
    return parse_query(text, model.categories, model.synonyms, model.kinds, listed, is_word)
