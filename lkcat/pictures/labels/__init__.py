"""Scenes with labelled boxes, as the usual labelling tools export them."""
