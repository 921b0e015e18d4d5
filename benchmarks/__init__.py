"""Accuracy, speed and scale, each beside a peer. `docs/benchmarks.md` has the figures."""
