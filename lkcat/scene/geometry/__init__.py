"""Cameras, rigid motions, the transform tree, depth surfaces and fitted bodies."""
