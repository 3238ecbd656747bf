"""The deep-learning paper's transfer from a large market to a small one."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from revalue.lab.albums import with_photos
from revalue.lab.benches import column
from revalue.lab.filters import fixed_filters
from revalue.lab.inputs import Inputs
from revalue.lab.network import Design, Network
from revalue.lab.splits import UNIT
from revalue.lab.study import PHOTOS, Bench, Entry, Fold, Study
from revalue.lab.vision import Backbone
from revalue.reading.mapping import Mapping

LOCAL = {"date", "new_price", "region"}  # these mean something else in another market


def prepare(bench: Bench) -> Bench:
    assert bench.donor
    markets = [fixed_filters(bench), fixed_filters(bench.donor)]
    if all(column(market, bench.options.photos) is not None for market in markets):
        markets = [with_photos(market) for market in markets]
    small, large = markets
    # Files may overlap, and a test car must not be learnt from the other one.
    shared = large.rows.index[large.rows[UNIT].isin(small.rows[UNIT])]
    return replace(small, donor=large.without(pd.Series("also in the smaller market", shared, "str")))


def contend(fold: Fold) -> Iterator[Entry]:
    yield fold.production()
    bench, small = fold.bench, fold.train
    assert bench.donor
    large = bench.donor.rows
    both = pd.concat([small, large], ignore_index=True)
    shared = set.intersection(*(set(Inputs.learn(rows, Mapping()).features) for rows in (small, large))) - LOCAL
    inputs = Inputs.learn(both, Mapping()).only(shared)
    kinds: dict[str, tuple[Inputs, Backbone | None]] = {"table": (inputs, None)}
    if PHOTOS in small:
        kinds["photos"] = inputs.only([]), Backbone(bench.options.backbone, bench.cache)
    for kind, (columns, backbone) in kinds.items():
        choices, alone = {"backbone": backbone and bench.options.backbone}, f"{kind}, smaller market alone"
        yield fold.entry(
            alone, Network(Design.of(columns, small, "log", **choices), None, backbone).trained(small, bench, alone)
        )
        design = Design.of(columns, both, "log", **choices).for_market(large)
        taught = Network(design, None, backbone).trained(large, bench, f"{kind}, larger market").levelled(small)
        yield fold.entry(f"{kind}, larger market alone", taught, against=alone)
        yield fold.entry(f"{kind}, fine-tuned", taught.trained(small, bench, f"{kind}, fine-tuned"), against=alone)


STUDY = Study(
    "Does a larger market help to price a smaller one?",
    "A network learns the log price in the larger market, from the columns that both have. One factor moves it to the "
    "smaller market's level and currency; then it is fine-tuned there. The production model sees only the smaller.",
    contend,
    prepare=prepare,
    two_markets=True,
)
