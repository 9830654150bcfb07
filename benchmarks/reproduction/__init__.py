"""The experiments of both papers; benchmarks/reproduce.py runs them."""
