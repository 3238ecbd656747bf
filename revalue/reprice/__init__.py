"""Circular repricing: three rounds that find stale asking prices, and value every listing."""
