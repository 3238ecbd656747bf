"""The residual-value model. Nothing here reads the workspace."""
