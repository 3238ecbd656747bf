"""What a quote assumes unless it is told otherwise. The command line shows these without loading the engine."""

DEFAULT_LEVEL = 0.8  # the share of prices that a range holds
DEFAULT_TERM_MONTHS = 36
DEFAULT_SELLING_COST = 0.03
DEFAULT_TAIL_LEVEL = 0.95
GRID_TERMS = (12, 24, 36, 48, 60)
GRID_KM_PER_YEAR = (10_000, 15_000, 20_000, 25_000, 30_000)
