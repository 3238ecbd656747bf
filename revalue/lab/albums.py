"""Each car's usable photos."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

from PIL import Image

from revalue.lab.benches import FOLDER, column
from revalue.lab.study import PHOTOS, Bench
from revalue.lab.vision import FORMATS, Detector, picture

MAX_MEGABYTES = 50
MAX_MEGAPIXELS = 64
MIN_CAR_SHARE = 0.75
NO_DETECTOR = "none"


def listed_photos(cell: object, folder: str = "") -> list[Path]:
    names = re.split(r"[;|]|, ", cell) if isinstance(cell, str) else []
    return [Path(folder, name) for name in dict.fromkeys(name.strip(" []'\"") for name in names) if name]


def with_photos(bench: Bench) -> Bench:
    """Cars with no usable photo leave, as in the paper."""
    cells, options = column(bench, bench.options.photos), bench.options
    if cells is None:
        cure = "Give a file that lists each car's images there, or name another column with --photos."
        raise bench.lacks(f"a column '{options.photos}'", cure)
    albums = cells.combine(bench.rows[FOLDER], listed_photos)
    skipped = {file: fault(file) for file in dict.fromkeys(file for album in albums for file in album)}
    if options.detector.lower() != NO_DETECTOR and (readable := [file for file in skipped if not skipped[file]]):
        shares = Detector(options.detector, bench.cache).car_shares(readable)
        small = (file for file, share in zip(readable, shares, strict=True) if share < MIN_CAR_SHARE)
        skipped |= dict.fromkeys(small, f"no car fills {MIN_CAR_SHARE:.0%} of it (--detector none keeps it)")
    kept = albums.map(lambda album: [file for file in album if not skipped[file]])
    reasons = albums[~kept.map(bool)].map(
        lambda album: f"no usable photo: {skipped[album[0]] if album else 'none listed'}"
    )
    faults = {str(file): reason for file, reason in skipped.items() if reason}
    return replace(bench, rows=bench.rows.assign(**{PHOTOS: kept}), skipped=faults).without(reasons.astype("str"))


def fault(file: Path) -> str:
    """Why an image cannot be used, if it cannot. Sizes are checked before anything is unpacked."""
    too_large = f"over {MAX_MEGAPIXELS} megapixels"
    try:
        if not file.is_file():
            return "no such file"
        if file.stat().st_size > MAX_MEGABYTES * 1e6:
            return f"over {MAX_MEGABYTES} MB"
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                return too_large
        picture(file)
    except Image.DecompressionBombError:
        return too_large
    except (OSError, ValueError, SyntaxError):
        return f"not an intact image ({', '.join(FORMATS)})"
    return ""
