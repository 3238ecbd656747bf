"""Which sources may be crawled at the same time."""

from revalue.crawl.sources import Source


def partitions(sources: list[Source]) -> list[list[int]]:
    """The sources' places, grouped so that no two groups share a host."""
    groups: list[list[int]] = []
    for place, source in enumerate(sources):
        sharing = [group for group in groups if any(source.hosts & sources[other].hosts for other in group)]
        joined = sorted(other for group in [*sharing, [place]] for other in group)
        groups = [group for group in groups if group not in sharing] + [joined]
    return sorted(groups)
