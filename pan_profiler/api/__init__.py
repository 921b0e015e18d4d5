"""The public functions and their results, a file for each area.

`pan_profiler/__init__.py` imports each only when it is asked for, so this file imports nothing.
"""
