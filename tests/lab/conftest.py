import pytest

from benchmarks.product import context
from revalue.lab import benches, page, runner, studies
from revalue.lab.options import Options
from revalue.lab.study import Bench
from revalue.reading.mapping import Features


@pytest.fixture
def market_of(tmp_path):
    """Typed rows, as a study gets them from a file in tmp_path."""

    def make(rows, others=None, **options):
        usual = context(Features())
        single = type(usual)(usual.market, usual.series, usual.settings.model_copy(update={"threads": 1}))
        rows = rows.reset_index(drop=True).assign(**{benches.FOLDER: str(tmp_path)})
        return Bench("cars.csv", rows, single, Options(**options), tmp_path / "cache", rows[[]].assign(**others or {}))

    return make


@pytest.fixture
def findings_of():
    """The study flow's stages, without Prefect or MLflow."""

    def run(declared, *markets):
        bench = benches.ready(declared, list(markets))
        windows = declared.split(bench.rows, bench.seed)
        folds = [runner.run_fold(declared, bench, windows, fold) for fold in range(len(windows))]
        return runner.judge(bench, windows, folds)

    return run


@pytest.fixture
def study(findings_of):
    """Gives a study's findings and its report."""

    def run(name, *markets):
        declared = studies.load(name)
        findings = findings_of(declared, *markets)
        return findings, page.render(name, declared, findings, page.exhibits(declared, findings), "id")

    return run
