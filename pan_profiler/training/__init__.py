"""From a labelled corpus to the entries of a model folder."""
