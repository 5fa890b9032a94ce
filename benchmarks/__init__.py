"""Whole-process benchmarks, each beside a peer. Run `python -m benchmarks`."""
