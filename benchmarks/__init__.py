"""Long measurements, run by `make bench` and `make bench-full`."""
