"""Compares bfblas.torch.optimize with stock PyTorch on a Hugging Face model: python -m bfblas.bench MODEL."""
