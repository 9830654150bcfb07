"""Frames, attention, geometry, tracks and the rules of a fetch goal."""
