"""Back-tests, and the gate that a model must pass to go live."""
