"""The names that a model knows. A category is a name with views, a text prompt, or both."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from lkcat.errors import MAX_CATEGORIES, MAX_QUERY_LENGTH, InputError, ModelError
from lkcat.pictures.folders import category_name, name_key, new_category_name


def spelled_as(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is `name` but for its spelling."""
    key = name_key(name)
    return next((known for known in names if name_key(known) == key), None)


def _is_prompt(text: object) -> bool:
    return isinstance(text, str) and bool(text.strip()) and len(text) <= MAX_QUERY_LENGTH


@dataclass(frozen=True)
class Catalogue:
    names: tuple[str, ...] = ()
    """In the order of the views' labels."""
    synonyms: Mapping[str, str] = field(default_factory=dict)
    """Other words for categories, such as mug for cup."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """For each particular object, the category that it belongs to, or an empty text."""
    prompts: Mapping[str, str] = field(default_factory=dict)
    """For some categories, a text that describes them."""

    def name(self, spelling: str) -> str:
        """The name of a category, from whatever spelling."""
        if known := spelled_as(spelling, self.names):
            return known
        close = difflib.get_close_matches(spelling, self.names) or self.names
        raise ModelError(f"the model has no category {spelling!r}; it has {', '.join(close) or 'none'}")

    def label(self, spelling: str) -> int:
        return self.names.index(self.name(spelling))

    def add(
        self, category: str, *, particular: bool = False, kind: str = "", prompt: str | None = None
    ) -> Catalogue:
        """With a category that is new, or with more said about a known one."""
        name = spelled_as(category, self.names) or new_category_name(category)
        names, kinds, prompts = (*self.names, name), dict(self.kinds), dict(self.prompts)
        if particular or kind:
            kinds[name] = (
                (spelled_as(kind, self.names) or new_category_name(kind)) if kind else kinds.get(name, "")
            )
        if prompt is not None:
            if not _is_prompt(prompt):
                raise InputError(f"a prompt is a text of 1 to {MAX_QUERY_LENGTH} characters")
            prompts[name] = prompt
        if len(set(names)) > MAX_CATEGORIES:
            raise InputError(f"a model has at most {MAX_CATEGORIES:,} categories")
        return replace(self, kinds=kinds, prompts=prompts).only(names)

    def rename(self, old: str, new: str) -> Catalogue:
        old, new = self.name(old), new_category_name(new)
        if spelled_as(new, (name for name in self.names if name != old)):
            raise ModelError(f"the model already has a category {new!r}")
        return self.renamed({old: new})

    def renamed(self, new: Mapping[str, str]) -> Catalogue:
        """With several categories renamed at once. The caller keeps the names apart."""
        return Catalogue(
            synonyms={word: new.get(name, name) for word, name in self.synonyms.items()},
            kinds={new.get(name, name): new.get(kind, kind) for name, kind in self.kinds.items()},
            prompts={new.get(name, name): prompt for name, prompt in self.prompts.items()},
        ).only(new.get(name, name) for name in self.names)

    def forget(self, category: str) -> Catalogue:
        gone = self.name(category)
        return self.only(name for name in self.names if name != gone)

    def without_empty(self, with_views: Collection[str]) -> Catalogue:
        """A category without a prompt goes when its last view does."""
        return self.only(name for name in self.names if name in with_views or name in self.prompts)

    def only(self, names: Iterable[str]) -> Catalogue:
        """Just these names, with what is known of them. A kind that is a category is spelled like it."""
        kept = dict.fromkeys(names)
        return Catalogue(
            tuple(kept),
            {word: name for word, name in self.synonyms.items() if name in kept},
            {name: spelled_as(kind, kept) or kind for name, kind in self.kinds.items() if name in kept},
            {name: prompt for name, prompt in self.prompts.items() if name in kept},
        )

    def names_since(self, earlier: Catalogue, views: Iterable[tuple[str, str]]) -> dict[str, str]:
        """The present name of each earlier category, given each common view's category then and now.

        A category that still has one of its views, or its prompt, keeps its name. Any other goes where
        most of them went, or else by its spelling. No two categories get the same name.
        """
        prompted = {prompt: name for name, prompt in self.prompts.items()}
        votes = Counter(views)
        votes.update((name, prompted[text]) for name, text in earlier.prompts.items() if text in prompted)
        pairs = sorted(votes, key=lambda pair: (pair[0] != pair[1], -votes[pair]))
        spellings = {name_key(name): name for name in self.names}
        pairs += [(name, spellings[key]) for name in earlier.names if (key := name_key(name)) in spellings]
        found: dict[str, str] = {}
        for then, now in pairs:
            if then not in found and now not in found.values():
                found[then] = now
        return found

    def is_sound(self, with_views: Collection[str]) -> bool:
        """Whether a catalogue from a file is one that the methods here could have made."""
        return (
            len(set(self.names)) == len(self.names) <= MAX_CATEGORIES
            and all(category_name(name) == name for name in (*self.names, *self.synonyms))
            and {*self.synonyms.values(), *self.kinds} <= set(self.names) == {*with_views, *self.prompts}
            and all(isinstance(kind, str) for kind in self.kinds.values())
            and all(map(_is_prompt, self.prompts.values()))
        )
