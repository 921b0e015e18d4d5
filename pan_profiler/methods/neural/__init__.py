"""The networks: the DAN, HURA and the HURA paper's neural baselines.

All are trained with torch. A module that defines a method does not import it, so that the DAN and
HURA can predict with NumPy alone, and start seconds sooner.
"""
