"""Which sales to leave out of training, and why."""
