"""The map of objects, and requests about them."""
