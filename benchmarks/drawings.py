"""Drawn cars, not photographs. A car's rust lowers its price, and shows only in its picture."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFilter

from revalue.simulate.market import Market

MAX_RUST_SPOTS = 60
WORST_RUST_COST = 0.7  # in log price


def draw_car(rust: float, random: np.random.Generator, zoom: float = 1) -> Image.Image:
    image = Image.new("RGB", (480, 220), (200, 215, 230))
    pen, paint = ImageDraw.Draw(image), tuple(random.integers([20, 60, 120], [120, 200, 250]).tolist())
    pen.rectangle((0, 170, 480, 220), (120, 120, 120))
    outline = [(8, 175), (6, 115), (30, 92), (120, 78), (180, 14), (330, 10), (400, 72), (466, 84), (474, 175)]
    pen.polygon(outline, paint, "black", 2)
    for window in ([(138, 78), (187, 24), (252, 22), (252, 78)], [(262, 78), (262, 22), (325, 21), (380, 76)]):
        pen.polygon(window, (40, 55, 70), "black", 2)
    pen.line([(130, 82), (130, 165), (257, 165), (257, 82), (257, 165), (335, 165), (380, 82)], "black", 1)
    pen.ellipse((10, 102, 44, 118), "lightyellow", "black")
    pen.rectangle((450, 95, 469, 115), "red")
    for x, y, radius in random.uniform([30, 95, 5], [450, 165, 13], (round(rust * MAX_RUST_SPOTS), 3)):
        pen.circle((x, y), radius, (130, 65, 20))
    for x in (100, 385):
        for radius, colour in ((44, "black"), (26, "silver"), (7, "grey")):
            pen.circle((x, 170), radius, colour)
    scene = Image.new("RGB", (round(480 / zoom), round(220 / zoom)), (200, 215, 230))
    scene.paste(image, ((scene.width - 480) // 2, scene.height - 220))
    # Softened, shaded and grainy, it is a little nearer to what pretrained models have seen.
    pixels = (
        np.asarray(scene.filter(ImageFilter.GaussianBlur(1.5))) * np.linspace(1.15, 0.65, scene.height)[:, None, None]
    )
    return Image.fromarray(np.clip(pixels + random.normal(0, 5, pixels.shape), 0, 255).astype(np.uint8))


def drawn_sales(count: int, folder: Path, seed: int = 0) -> pd.DataFrame:
    """Simulated sales of a few models, each with a picture in `folder`."""
    random = np.random.default_rng(seed)
    sales = Market.create(months=12, models=4, seed=seed, start="2024-01").sales(count, seed=seed)
    rust, names = random.random(len(sales)), [f"car-{seed}-{number}.jpg" for number in range(len(sales))]
    for share, name in zip(rust, names, strict=True):
        draw_car(share, random).save(folder / name)
    return sales.assign(price=sales["price"] * np.exp(-WORST_RUST_COST * rust), photos=names)
