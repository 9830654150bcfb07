"""A camera's messages, and how they become one `Observation` for each frame."""
