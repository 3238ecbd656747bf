import pytest

from benchmarks.product import context, published
from revalue.reading.mapping import Features
from revalue.valuation.segments import segment_index


def test_the_index_finds_a_fuel_whose_prices_fell(sales):
    sales = sales[::3]
    share = (sales["date"] - sales["date"].min()) / (sales["date"].max() - sales["date"].min())
    slumped = sales.assign(price=sales["price"] * (1 - 0.25 * share * (sales["fuel"] == "diesel")))
    index = segment_index(published(slumped.reset_index(drop=True), context(Features())), "fuel")
    assert list(index.iloc[0]) == pytest.approx([100] * index.shape[1])
    assert index["diesel"].iloc[-1] / index["petrol"].iloc[-1] == pytest.approx(0.75, abs=0.08)
