"""The workspace: its Delta tables and its published versions."""
