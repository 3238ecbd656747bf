"""Prices of retired battery packs."""
