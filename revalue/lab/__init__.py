"""The papers' comparisons, on the user's own data."""
