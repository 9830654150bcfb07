"""Presets, training, classifying, teaching and the model file."""
