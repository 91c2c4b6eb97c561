"""Runs plans on NVIDIA GPUs, through PyCUDA. Nothing here touches CUDA until a GPU is asked for."""
