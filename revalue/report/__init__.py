"""The model report and its plots."""
