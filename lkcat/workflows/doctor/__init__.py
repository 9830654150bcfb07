"""Checks of the installation, a model and a bag. Whatever is wrong comes with its remedy."""
