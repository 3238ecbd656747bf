import pandas as pd
import pytest

from benchmarks.real_files import CASES
from revalue.expectations.validation import validate
from revalue.reading.delivery import read_sales
from revalue.reading.mapping import Mapping
from revalue.settings.training import Ingest
from revalue.valuation.plausibility import own_doubts


@pytest.mark.parametrize("name", CASES)
def test_a_real_file_is_read_with_a_few_lines_more_than_the_draft(data, tmp_path, name):
    case = CASES[name]
    mapping = case.write_mapping(tmp_path / "mapping.toml")
    checked = validate(
        read_sales(case.files[-1], mapping, case.as_of and pd.Timestamp(case.as_of), Mapping()), Ingest()
    )
    rows = checked.delivery.rows
    assert len(case.edits) <= 3
    assert len(checked.reasons) < 0.04 * len(rows)
    assert 10_000 < rows["mileage_km"].median() < 250_000
    assert rows["price"].median() > 5000
    assert own_doubts(rows, ()) == []
