"""Objects from frame to frame in one camera's image."""
