"""What every PyTorch network here shares. It needs the `neural` extra."""
