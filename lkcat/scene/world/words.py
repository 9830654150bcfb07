"""The English words that requests and answers are made of."""

from __future__ import annotations

import re
import unicodedata
from enum import Enum

from lkcat.scene.world.query import Order, Relation

Words = tuple[str, ...]

_NUMBERS = "no one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_IRREGULAR = {"mouse": "mice", "knife": "knives", "shelf": "shelves", "person": "people"}

SURFACES = {"table": "table", "desk": "table", "counter": "table", "floor": "floor", "ground": "floor"}
CONTAINERS = frozenset({"cup", "mug", "glass", "bottle", "can", "bowl", "jar", "jug", "carton", "box", "pot"})
PAIRS = frozenset(
    {"scissors", "glasses", "sunglasses", "headphones", "earphones", "pliers", "tweezers", "tongs"}
)
"""A pair of these is one thing."""
DELIVERING = frozenset({"bring", "take", "give", "hand", "pass"})
"""After these, "to the laptop" may be where the object is to go."""


class Role(Enum):
    FILLER, ARTICLE, COLOUR, ORDER, OR, COMMA, REFUSED, NUMBER, EVERY, ANOTHER, RELATION, ANY = range(12)


def split(text: str) -> Words:
    """Words and symbols, without letter case, sentence marks or the separators of `coffee_cup`."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return tuple(re.findall(r"[^\W_]+(?:'[^\W_]+)*|[^\s_.!?;:\"'()\u201c\u201d\u2018\ufeff-]", folded))


def plural(name: str) -> str:
    head, space, last = name.rpartition(" ")
    if last.endswith("s") and not last.endswith("ss"):
        return name
    regular = re.sub("(?<=[^aeiou])y$", "ie", re.sub("(ss|x|ch|sh)$", r"\1e", last)) + "s"
    return head + space + _IRREGULAR.get(last, regular)


def number_word(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else str(count)


def counted(count: int, name: str) -> str:
    """Such as "two cups", or "two of cup or box"."""
    if " or " in name:
        return f"{number_word(count)} of {name}"
    return f"{number_word(count)} {name if count == 1 else plural(name)}"


def _phrases(role: Role, listed: str, value: str = "") -> dict[Words, tuple[Role, str]]:
    return {split(phrase): (role, value or phrase.strip()) for phrase in listed.split("|")}


_ORDERS = {
    Order.NEAREST: "nearest|closest|nearer|closer|nearest to you|closest to you",
    Order.FARTHEST: "farthest|furthest|farther|further|farthest from you|furthest from you",
    Order.LEFTMOST: "leftmost|left most|left|on the left|to the left|on your left",
    Order.RIGHTMOST: "rightmost|right most|on the right|to the right|on your right",
    Order.BIGGEST: "big|bigger|biggest|large|larger|largest",
    Order.SMALLEST: "small|smaller|smallest|little|tiny",
}
_RELATIONS = {
    Relation.NEXT_TO: "next to|right next to|beside|by|alongside",
    Relation.NEAR: "near|close to|near to",
    Relation.ON: "on|on top of|upon",
    Relation.UNDER: "under|underneath|beneath",
    Relation.IN_FRONT_OF: "in front of|right in front of",
    Relation.BEHIND: "behind|right behind|at the back of",
    Relation.LEFT_OF: "left of|to the left of|on the left of|on the left side of",
    Relation.RIGHT_OF: "right of|to the right of|on the right of|on the right side of",
    Relation.NEAREST_TO: "nearest to|closest to|nearer to|closer to",
    Relation.FARTHEST_FROM: "farthest from|furthest from|farthest away from|furthest away from",
    Relation.BIGGER_THAN: "bigger than|larger than",
    Relation.SMALLER_THAN: "smaller than",
}
_GROUPS = [
    _phrases(
        Role.FILLER,
        "fetch|bring|get|find|grab|give|hand|pass|take|show|locate|pick up|pick|look for|search for|go|"
        "go and|where is|where's|where are|is there|do you see|me|us|for me|for us|to me|to us|please|"
        "kindly|now|thanks|thank you|can you|could you|would you|will you|can i have|"
        "could i have|may i have|can i get|i want|i need|i would like|i'd like|i want you to|i need you to|"
        "hey|hi|hello|ok|okay|robot|um|uh|just|either|is|are|are there|there are|can you see|you see|"
        "you can see|have you seen|did you see|tell me|that is|that's|that are|which is|which are|which",
    ),
    _phrases(Role.ARTICLE, "a|an|the|some|any|one|1|one of the|ones"),
    _phrases(Role.COLOUR, "red|orange|yellow|green|blue|purple|pink|brown|black|white|grey"),
    _phrases(Role.COLOUR, "gray", "grey"),
    _phrases(Role.COLOUR, "violet", "purple"),
    *(_phrases(Role.ORDER, listed, order.value) for order, listed in _ORDERS.items()),
    *(_phrases(Role.RELATION, listed, relation.value) for relation, listed in _RELATIONS.items()),
    *(
        _phrases(
            Role.RELATION, "|".join(f"a little {phrase}" for phrase in listed.split("|")), relation.value
        )
        for relation, listed in _RELATIONS.items()
    ),
    _phrases(Role.RELATION, "to|from"),
    *(_phrases(Role.NUMBER, f"{word}|{word} of the", str(n)) for n, word in enumerate(_NUMBERS) if n > 1),
    _phrases(Role.NUMBER, "both|both of the|a couple of|a pair of|the pair of", "2"),
    _phrases(Role.EVERY, "all|all of the|every|each|how many|count|list"),
    _phrases(Role.ANOTHER, "another|other|one more|a different"),
    _phrases(Role.ANY, "what|what's|everything|things|objects|what things|what objects", "every"),
    _phrases(Role.ANY, "something|anything|thing|object"),
    _phrases(Role.OR, "or"),
    _phrases(Role.COMMA, ","),
    _phrases(
        Role.REFUSED,
        "not|no|don't|never|except|but|without|my|your|his|her|our|their|this|that|and|above|in|with|of|"
        "off|here|there|over|upstairs|downstairs|inside|outside|at|below|between",
    ),
]
GRAMMAR = {words: meaning for group in _GROUPS for words, meaning in group.items()}
