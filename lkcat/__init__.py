"""Object categories for robots without a GPU."""

__version__ = "0.1.0"
