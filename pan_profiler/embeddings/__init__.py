"""Subword vectors from birth to use: training, cache, files, pruning and look-up."""
