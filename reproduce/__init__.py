"""Both papers' experiments, a command each. `docs/results.md` holds their results."""
