"""The ops on NumPy arrays, by family."""
