"""Users' files in, typed rows out, and back."""
