"""Whole jobs: evaluating, replaying, gathering views and keeping a taught model."""
