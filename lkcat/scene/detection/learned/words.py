"""Which names the detector looks for, and the vector of each."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Collection, Container, Iterable
from typing import NamedTuple

from lkcat.compute.linear import Floats
from lkcat.model.model import Model
from lkcat.networks.built import needing_the_extra
from lkcat.networks.byte_pairs import encode
from lkcat.networks.open_vocabulary import name_vector
from lkcat.pictures.folders import name_key
from lkcat.scene.detection.learned.things import Thing, thing_called, thing_vectors

_REMEMBERED_TEXTS = 1024


class Word(NamedTuple):
    """An everyday thing, or else any text."""

    thing: Thing | None
    text: str = ""

    @classmethod
    def of(cls, text: str) -> Word:
        return cls(thing) if (thing := thing_called(text)) else cls(None, name_key(text))

    @property
    def vector(self) -> Floats:
        """Only a text needs the text encoder."""
        return thing_vectors()[self.thing.number] if self.thing else _encoded(self.text)


_encoded = functools.lru_cache(_REMEMBERED_TEXTS)(name_vector)


@functools.cache
def _dictionary() -> Container[str]:
    with needing_the_extra():
        from spellchecker import SpellChecker

    return frozenset(SpellChecker())


def is_english(word: str) -> bool:
    """In the dictionary, or as common on the web as a big brand. The encoder reads sense into anything."""
    return word.isdecimal() or word in _dictionary() or len(encode(word)) == 1


def _of_categories(model: Model) -> dict[str, Word]:
    """A category's name counts only if it is an everyday thing that no other category claims."""
    words = {}
    for name in dict.fromkeys([*model.categories, *filter(None, model.kinds.values())]):
        spellings = [name, *(word for word, meant in model.synonyms.items() if meant == name)]
        if prompt := model.catalogue.prompts.get(name):
            words[name] = Word.of(prompt)
        elif name not in model.kinds and (thing := next(filter(None, map(thing_called, spellings)), None)):
            words[name] = Word(thing)
    claims = Counter(words.values())
    return {name: word for name, word in words.items() if claims[word] == 1}


def words_for(model: Model, listed: Iterable[str], asked: Collection[str]) -> dict[str, Word]:
    """The model's categories, then `listed`, then `asked`. Each word is there once, under its first name."""
    words = _of_categories(model)
    taken = {*words.values(), *map(Word.of, model.categories)}
    for name in (*listed, *sorted(asked)):
        if (word := Word.of(name)) not in taken:
            words[name] = word
            taken.add(word)
    return words
