"""The time stamps of messages."""

SECOND = 1_000_000_000
"""Stamps are whole nanoseconds."""
MAX_REORDER = SECOND // 10
"""An image that is further back in its own stream is no late arrival: time has jumped back."""
MAX_DISORDER = SECOND
"""The same for a transform, which several nodes may publish, and between two streams."""
