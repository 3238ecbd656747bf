"""Read a listing site, politely, into a table of text cells."""
