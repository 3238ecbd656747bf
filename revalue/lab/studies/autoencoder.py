"""The battery paper's comparison of feature extractors, and whether its autoencoder helps to price."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA
from sklearn.neural_network import BernoulliRBM
from torch import nn

from revalue.battery import contenders
from revalue.battery.autoencoder import Autoencoder, learn_to_rebuild
from revalue.battery.contenders import Lesson
from revalue.errors import InputError
from revalue.fields import BATTERY
from revalue.lab.plots import bar_plot
from revalue.lab.splits import five_folds, for_stopping
from revalue.lab.study import Entry, Exhibit, Findings, Fold, Study
from revalue.neural import Schedule
from revalue.neural.loop import predict
from revalue.reading.files import read_file
from revalue.reading.mapping import Features, Mapping
from revalue.reading.rows import all_fields, read_rows, with_all_fields

# The paper takes 14 features of the Ames house sales, and names five of them.
# fmt: off
AMES = ("LotArea", "OverallQual", "OverallCond", "YearBuilt", "YearRemodAdd", "TotalBsmtSF", "1stFlrSF", "2ndFlrSF",
        "GrLivArea", "FullBath", "BedroomAbvGr", "TotRmsAbvGrd", "GarageCars", "GarageArea")
# fmt: on
HOUSES = Mapping(features=Features(numeric=AMES))
SCHEDULE = Schedule(epochs=500, batch_size=64, learning_rate=0.01, patience=30)
MEASURE = "reconstruction_error"
IN_THE_PAPER = {"BDAE": 0.0048, "deep belief network": 0.018, "CNN": 0.023}
CHANNELS = 8


def read(files: list[Path]) -> pd.DataFrame:
    wanted = f"one file: the Ames house sales, with SalePrice and {', '.join(AMES)}"
    if len(files) != 1:
        raise InputError(f"This study needs {wanted}.")
    mapping = Mapping.model_validate({"columns": {"price": "SalePrice"}, "features": HOUSES.features})
    reading = read_rows(read_file(files[0]), mapping, str(files[0]), {"price": BATTERY["price"]})
    if missing := [name for name in ("price", *AMES) if name not in reading.rows or reading.rows[name].isna().all()]:
        raise InputError(f"This study needs {wanted}. {files[0]} lacks {', '.join(missing)}.")
    if not (priced := reading.rows["price"] > 0).all():
        raise InputError(f"{files[0]}, row {priced.idxmin()} has no readable SalePrice. Correct or remove it.")
    # Each house passes for a pack whose only factors are these features.
    return with_all_fields(reading.rows.assign(pack_id=reading.rows.index.astype("str")), all_fields(HOUSES, BATTERY))


def belief_network(rows: np.ndarray, layers: Sequence[int], seed: int) -> nn.Module:
    """Restricted Boltzmann machines, each trained on the one below, and unrolled into an autoencoder to fine-tune."""

    def layer(weights: np.ndarray, bias: np.ndarray) -> nn.Module:
        linear = nn.Linear(*weights.T.shape)
        linear.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(bias)})
        return nn.Sequential(linear, nn.Sigmoid())

    up, down = [], []
    for width in layers:
        machine = BernoulliRBM(width, n_iter=30, random_state=seed).fit(rows)
        up.append(layer(machine.components_, machine.intercept_hidden_))
        down.append(layer(machine.components_.T, machine.intercept_visible_))
        rows = machine.transform(rows)
    return nn.Sequential(*up, *reversed(down))


def convolutional(inputs: int, code: int) -> nn.Module:
    convolve = partial(nn.Conv1d, kernel_size=3, padding=1)
    return nn.Sequential(
        *(nn.Unflatten(1, (1, inputs)), convolve(1, CHANNELS), nn.ELU(), nn.Flatten()),
        *(nn.Linear(CHANNELS * inputs, code), nn.ELU(), nn.Linear(code, CHANNELS * inputs), nn.ELU()),
        *(nn.Unflatten(1, (CHANNELS, inputs)), convolve(CHANNELS, 1), nn.Flatten()),
    )


def contend(fold: Fold) -> Iterator[Entry]:
    bench, settings = fold.bench, fold.bench.context.settings
    schedule = bench.options.schedule(SCHEDULE, settings)
    plan = settings.battery.model_copy(update={"epochs": schedule.epochs, "batch_size": schedule.batch_size})
    context = replace(bench.context, market=HOUSES, settings=settings.model_copy(update={"battery": plan}))
    lesson = Lesson.prepare(fold.train, context)
    factors = lesson.trend.factors
    train, test = (factors.scaled(rows) + factors.beyond(rows) for rows in map(factors.matrix, (fold.train, fold.test)))

    def rebuilt(name: str, again: np.ndarray) -> Entry:
        return Entry(name, measures={MEASURE: pd.Series(((again - test) ** 2).mean(axis=1), fold.test.index)})

    networks: dict[str, Callable[[], nn.Module]] = {
        "BDAE": partial(Autoencoder, len(AMES), plan.layers, plan.noise),
        "denoising autoencoder": partial(Autoencoder, len(AMES), plan.layers, plan.noise, streams=1),
        "deep belief network": partial(belief_network, train, plan.layers, bench.seed),
        "CNN": partial(convolutional, len(AMES), plan.layers[-1]),
    }
    for name, build in networks.items():
        network = learn_to_rebuild(build, train, for_stopping(fold.train, bench.seed), schedule, name)
        yield rebuilt(name, predict(network, test))
    pca = PCA(min(plan.layers[-1], len(AMES))).fit(train)
    yield rebuilt("PCA", pca.inverse_transform(pca.transform(test)))
    for name in contenders.CONTENDERS:
        against = contenders.GWO_SVR if name == contenders.BDAE else None
        yield Entry(name, contenders.fit(name, lesson).pricer.values(fold.test), against=against)


def exhibit(findings: Findings) -> Iterator[Exhibit]:
    errors = {name: result.metrics[MEASURE] for name, result in findings.results.items() if MEASURE in result.metrics}
    table = pd.DataFrame({"here": errors, "in the paper": IN_THE_PAPER})
    plot = bar_plot("Reconstruction error", "mean squared error, on features scaled to 0–1", table)
    yield Exhibit("Reconstruction", "The paper does not list its features, so its figures are only a guide.", [plot])
    gaps = findings.differences
    (gap,) = gaps[(gaps["contender"] == contenders.BDAE) & (gaps["against"] == contenders.GWO_SVR)].itertuples()
    answer = "Yes" if gap.high < 0 else "No: it does harm" if gap.low > 0 else "Not measurably"
    yield Exhibit(
        "Does the autoencoder help to price?",
        f"{answer}. It moves the tuned SVR's MAE by {gap.difference:+,.0f} ({gap.low:+,.0f} to {gap.high:+,.0f}).",
        pd.DataFrame({"contender": name} | findings.results[name].metrics for name in contenders.CONTENDERS).filter(
            ["contender", "mae", "mape", "rmse"]
        ),
    )


STUDY = Study(
    "Does the bidirectional denoising autoencoder keep more of the data, and does that help to price?",
    "Five extractors squeeze 14 features of the Ames house sales into a code of one size, and rebuild the test rows "
    "from it. The networks share one training schedule. Then the battery model's six contenders price the houses.",
    contend,
    exhibit,
    split=five_folds,
    read=read,
)
