"""Rebuild the shipped model `office` from the Caltech folders, and from nothing else.

python benchmarks/office_model.py DATA
"""

import sys
from dataclasses import replace
from pathlib import Path

import lkcat
from lkcat.model.file import SHIPPED
from lkcat.model.view import View

SYNONYMS = {
    "backpack": ["rucksack", "knapsack", "school bag"],
    "calculator": ["pocket calculator"],
    "cup": ["mug", "coffee cup", "coffee mug", "tea cup", "teacup"],
    "headphones": ["headset", "headphone"],
    "keyboard": ["computer keyboard"],
    "laptop": ["notebook computer", "laptop computer"],
    "mobile_phone": ["phone", "mobile", "cell phone", "cellphone", "smartphone"],
    "monitor": ["screen", "display", "computer monitor"],
    "mouse": ["computer mouse"],
    "projector": ["video projector", "beamer"],
    "scissors": ["shears", "pair of scissors"],
}

data = Path(sys.argv[1])
model = lkcat.train(data / "caltech", "accurate", None, data / "caltech-other", progress=True)
synonyms = {word: category for category, words in SYNONYMS.items() for word in words}
SHIPPED.mkdir(exist_ok=True)
examples = model.examples.revised(View.without_pixels)
catalogue = replace(model.catalogue, synonyms=synonyms)
replace(model, catalogue=catalogue, examples=examples, base="office").save(path := SHIPPED / "office.lkcat")
print(f"{path}: {path.stat().st_size / 1e6:.1f} MB")
