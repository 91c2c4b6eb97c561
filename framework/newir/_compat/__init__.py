"""Lets code that imports PyTorch run on newir, as far as Paddle's API resembles PyTorch's."""
