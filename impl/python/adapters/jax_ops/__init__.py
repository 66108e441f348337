"""The ops on JAX's arrays, by family."""
