"""All that is said of groups of authors: shares, means, regressions, samples and markers."""
