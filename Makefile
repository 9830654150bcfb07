# Each target does its own set-up (tools/setup), and keeps ROS traffic on loopback (tools/with-ros).
.PHONY: demo test lint setup

demo:
	@tools/with-ros python tools/demo.py demo

test:
	@tools/with-ros python -m pytest $(PYTEST_ARGS)

lint:
	@tools/with-ros sh -c 'ruff check && ruff format --check && mypy && lint-imports'

setup:
	@tools/setup
