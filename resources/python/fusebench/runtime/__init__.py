"""Runs native kernels inside PyTorch. `emit` copies this folder, with _package.py in place of this file."""
