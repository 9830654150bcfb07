"""A simulated desk camera with depth and exact ground truth, for the demo and for tests.

desk = Desk.arrange([make_thing("cup", 1), make_thing("box", 2)], seed=3)
shot = photograph(desk, look_at(distance=0.8, elevation=45))
results = list(pipeline.feed(stream(desk, frames=30)))
"""

from lkcat.sources.desk.recording import (
    CAMERA_FRAME,
    OPTICAL_FRAME,
    START,
    WORLD_FRAME,
    background_views,
    close_ups,
    stream,
    sway,
    training_views,
)
from lkcat.sources.desk.room import DESK_HEIGHT, Desk, Item
from lkcat.sources.desk.shot import Shot, Truth, look_at, photograph
from lkcat.sources.desk.things import CATEGORIES, Thing, make_thing

__all__ = [
    "CAMERA_FRAME",
    "CATEGORIES",
    "DESK_HEIGHT",
    "OPTICAL_FRAME",
    "START",
    "WORLD_FRAME",
    "Desk",
    "Item",
    "Shot",
    "Thing",
    "Truth",
    "background_views",
    "close_ups",
    "look_at",
    "make_thing",
    "photograph",
    "stream",
    "sway",
    "training_views",
]
