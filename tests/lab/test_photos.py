"""Real pretrained models, on drawn images."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks.drawings import draw_car, drawn_sales
from benchmarks.product import typed
from revalue.errors import InputError
from revalue.lab import albums, vision
from revalue.lab.inputs import Inputs
from revalue.lab.network import Design, Network
from revalue.lab.serving import value_table
from revalue.lab.splits import UNIT
from revalue.lab.study import PHOTOS
from revalue.reading.mapping import Features


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """The pretrained ResNet-50, kept in a folder that feeds it small images, for speed."""
    folder, full = tmp_path_factory.mktemp("backbone"), vision.Backbone("microsoft/resnet-50", None)
    full.processor.size = {"shortest_edge": 64}
    full.model.save_pretrained(folder)
    full.processor.save_pretrained(folder)
    return str(folder)


def test_photos_show_the_rust_that_no_column_does(backbone, tmp_path, market_of, study, monkeypatch):
    sales = drawn_sales(240, tmp_path)
    options = {"backbone": backbone, "detector": "none", "epochs": 30}
    findings, _ = study(
        "photos", market_of(typed(sales.drop(columns="photos"), Features()), {"Photos": sales["photos"]}, **options)
    )
    errors = {name: result.metrics["median_error"] for name, result in findings.results.items()}
    assert errors["both"] < 0.8 * min(errors["tabular alone"], errors["photos alone"])

    monkeypatch.setattr(vision, "picture", None)  # so that only the cache can answer
    assert vision.Backbone(backbone, tmp_path / "cache").features(findings.bench.rows[PHOTOS].iloc[0]).shape == (
        1,
        2048,
    )


def test_fine_tuning_moves_the_backbone_and_survives_saving(backbone, tmp_path, market_of):
    sales = drawn_sales(20, tmp_path).assign(photos=lambda rows: f"{tmp_path}/" + rows["photos"])
    rows = typed(sales, Features()).assign(
        **{PHOTOS: sales["photos"].map(albums.listed_photos), UNIT: range(len(sales))}
    )
    bench, frozen = market_of(rows, fine_tune=True, epochs=1), vision.Backbone(backbone, None)
    network = Network(
        Design.of(Inputs.learn(rows, bench.context.market), rows, backbone=backbone), None, frozen
    ).trained(rows, bench, "")
    assert not next(network.layers.backbone.parameters()).equal(next(frozen.pooled.parameters()))
    network.save(tmp_path / "saved")
    cars = sales[:3].assign(photos=[*sales["photos"][:2], "gone.jpg"])
    values = value_table(Network.load(tmp_path / "saved"), cars)["value"]
    assert values.tolist() == pytest.approx([*network.values(rows[:2]), np.nan], rel=1e-4, nan_ok=True)


def test_each_skipped_photo_has_its_reason(sales, tmp_path, market_of):
    draw_car(1, np.random.default_rng(0)).save(tmp_path / "near.jpg")
    draw_car(1, np.random.default_rng(0), zoom=0.5).save(tmp_path / "far.png")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "near.jpg").read_bytes()[:3000])
    (tmp_path / "text.jpg").write_text("no image")
    cells = pd.Series(["far.png; near.jpg"] * 100 + ["huge.png|cut.jpg, text.jpg", "gone.jpg", None], dtype="str")
    bench = albums.with_photos(market_of(sales[:103], {"photos": cells}))
    assert bench.rows[PHOTOS].tolist() == [[tmp_path / "near.jpg"]] * 100 and sum(bench.left_out.values()) == 3
    reasons = [reason[:12] for reason in bench.skipped.values()]
    assert reasons == ["no car fills", "over 64 mega", "not an intac", "not an intac", "no such file"]


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot load --backbone"):
        vision.Backbone(str(tmp_path), None)
