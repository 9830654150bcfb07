"""Package metadata is in pyproject.toml; colcon builds from package.xml."""

from setuptools import setup

setup()
