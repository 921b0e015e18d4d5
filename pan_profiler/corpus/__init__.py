"""From files to authors and their labels: the interface to an input, tables, and truths."""
