"""The interfaces that people use."""
