"""What users ask of a published model."""
