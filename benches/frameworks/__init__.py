"""Tangent propagation in JAX and in PyTorch, written for speed, to measure tangentprop against."""
