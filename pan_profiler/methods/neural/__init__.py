"""The networks, on torch: the DAN, HURA and the HURA paper's neural baselines."""
