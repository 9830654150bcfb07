"""Frames from bags, video and the simulated desk."""
