import pandas as pd
import pytest

from revalue import InputError
from revalue.lab import benches, runner
from revalue.lab.options import Options
from revalue.lab.splits import five_folds
from revalue.lab.studies.autoencoder import AMES, MEASURE, STUDY
from revalue.settings import Settings


def test_five_extractors_rebuild_houses_and_six_contenders_price_them(data, tmp_path):
    rows = STUDY.read([data / "ames" / "train.csv"])[:500]
    settings = Settings.model_validate({"threads": 1, "battery": {"iterations": 1}})
    bench = benches.of_table("ames", rows, settings, Options(epochs=25), tmp_path)
    windows = five_folds(bench.rows, 0)[:1]
    findings = runner.judge(bench, windows, [runner.run_fold(STUDY, bench, windows, 0)])
    figures = pd.DataFrame({name: result.metrics for name, result in findings.results.items()}).T
    houses = rows[list(AMES)]
    of_the_mean = ((houses - houses.min()) / (houses.max() - houses.min())).var().mean()
    assert figures[MEASURE].count() == 5
    assert (figures[MEASURE].dropna().drop("deep belief network") < of_the_mean / 2).all()
    assert (figures["median_error"] < 0.15).sum() == 6
    assert "tuned SVR's MAE" in list(STUDY.exhibit(findings))[1].caption


def test_another_table_is_refused_by_name(tmp_path):
    (tmp_path / "cars.csv").write_text("price,LotArea\n1,2\n")
    with pytest.raises(InputError, match="lacks price, OverallQual"):
        STUDY.read([tmp_path / "cars.csv"])
