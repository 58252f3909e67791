"""Inductor's Triton kernels: compiling them, and fixing their configs and fusions."""
