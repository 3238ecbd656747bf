"""Great Expectations suites, built from the field registry."""
