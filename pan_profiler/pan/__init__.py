"""All that is particular to PAN's shared tasks.

`editions.py` is the table of the tasks, and the place to start. The rest of the package knows
authors, traits and scores. Where it has an edition, it only hands it to a function of this folder.
"""
