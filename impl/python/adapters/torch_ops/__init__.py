"""The ops on PyTorch's tensors, by family."""
