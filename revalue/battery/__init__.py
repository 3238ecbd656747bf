"""Prices of retired EV batteries."""
