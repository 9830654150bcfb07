"""Every way to say the names that can be found, and what to suggest for one that cannot."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Iterable, Iterator, Mapping

from lkcat.scene.detection.learned.things import thing_called, things
from lkcat.scene.world.words import GRAMMAR, Role, Words, plural, split

_HINTS, _SIMILAR_SPELLING = 3, 0.65
"""How many names are suggested for an unknown one, and their least `difflib` ratio."""
_LEXICONS = 8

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


def _inflections(words: Words) -> Iterator[Words]:
    """The plural of a name, and its singular in case the folder was called `cups`."""
    *head, last = words
    forms = [plural(last), last + "s", last + "es", re.sub("y$", "ies", last)]
    forms += [re.sub("ies$", "y", last), re.sub("(?<=[^s])s$", "", last), re.sub("(?<=[sxho])es$", "", last)]
    return ((*head, form) for form in forms if (form,) not in GRAMMAR)


@functools.lru_cache(_LEXICONS)
def lexicon_of(
    names: tuple[str, ...], synonyms: tuple[tuple[str, str], ...], listed: tuple[str, ...] | None
) -> dict[Words, str]:
    """Every way to say each name. An earlier way wins: the name, the model's synonyms, everyday words.

    With `listed`, those names follow, and then all everyday things.
    """
    lexicon: dict[Words, str] = {}

    def add(pairs: Iterable[tuple[str, str]]) -> None:
        spelled = [(words, name) for text, name in pairs if (words := split(text))]
        inflected = [(form, name) for words, name in spelled for form in _inflections(words)]
        for words, name in spelled + inflected:
            lexicon.setdefault(words, name)

    add((name, name) for name in names)
    add((word, name) for word, name in synonyms if name in names)
    for row in _SAME_THING:
        known = [lexicon[words] for words in map(split, row) if words in lexicon]
        add((word, name) for name in known[:1] for word in row)
    if listed is not None:
        for group in (names, listed):
            add((name, name) for name in group)
            add((word, name) for name in group if (thing := thing_called(name)) for word in thing.names)
        add((word, word) for thing in things() for word in thing.names if not _is_filler(word))
    return lexicon


def _is_filler(word: str) -> bool:
    return GRAMMAR.get(split(word), (None,))[0] is Role.FILLER


def advice(text: str, names: list[str], lexicon: Mapping[Words, str]) -> str:
    if not names:
        return "; the model knows nothing yet, so teach it first"
    hint = hint_for(text, names, lexicon)
    return f"{hint}{' Known' if hint else '; known'}: {', '.join(names)}"


def hint_for(text: str, names: list[str], lexicon: Mapping[Words, str]) -> str:
    spellings = {" ".join(words): name for words, name in lexicon.items()}
    close = [
        spellings[s]
        for s in difflib.get_close_matches(text, spellings, n=2 * _HINTS, cutoff=_SIMILAR_SPELLING)
    ]
    close += [name for name in names if set(split(name)) & set(text.split())]
    return f"; did you mean {' or '.join(list(dict.fromkeys(close))[:_HINTS])}?" if close else ""
