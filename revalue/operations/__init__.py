"""Running unattended: what is due, who is told, and the upkeep of a workspace."""
