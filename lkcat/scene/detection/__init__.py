"""Detectors, which give an observation's candidate objects, and placing those with depth."""
