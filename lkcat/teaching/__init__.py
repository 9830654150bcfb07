"""Gathering views of a live object, the teach goal, and the store that keeps the model."""
