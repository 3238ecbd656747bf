"""Pretrained image models, by their Hugging Face name or folder. What they say of an image is cached."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Memory
from PIL import Image, ImageOps
from torch import Tensor, nn
from tqdm import tqdm
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoModelForObjectDetection, ResNetConfig, logging

from revalue.errors import InputError
from revalue.neural.loop import device

FORMATS = "JPEG", "PNG", "WEBP", "AVIF"
ENOUGH_PIXELS = 1024, 1024
VEHICLES = "car", "truck", "bus"
MIN_CONFIDENCE = 0.5
DETECTED_AT = {"shortest_edge": 400, "longest_edge": 640}  # only a car that fills the frame matters
# DETR's published weights are for timm's ResNet, and timm needs torchvision. Transformers has the same network.
FROM_TIMM = {
    r"conv_encoder\.model\.conv1": "model.embedder.embedder.convolution",
    r"conv_encoder\.model\.bn1": "model.embedder.embedder.normalization",
    **{
        rf"conv_encoder\.model\.layer{stage + 1}\.(\d+)\.{old}": rf"model.encoder.stages.{stage}.layers.\1.{new}"
        for stage in range(4)
        for old, new in {
            **{f"conv{place + 1}": f"layer.{place}.convolution" for place in range(3)},
            **{f"bn{place + 1}": f"layer.{place}.normalization" for place in range(3)},
            r"downsample\.0": "shortcut.convolution",
            r"downsample\.1": "shortcut.normalization",
        }.items()
    },
}
logging.set_verbosity_error()  # or each load lists the classifier weights that a backbone leaves unused
logging.disable_progress_bar()


def picture(file: Path) -> Image.Image:
    with Image.open(file, formats=FORMATS) as image:
        image.thumbnail(ENOUGH_PIXELS)
        return ImageOps.exif_transpose(image).convert("RGB")


class Pretrained:
    def __init__(self, option: str, name: str, cache: Path | None, load: Callable[[str], Any]) -> None:
        try:
            self.model, self.processor = load(name).to(device()).eval(), AutoImageProcessor.from_pretrained(name)
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().splitlines()[0]
            raise InputError(
                f"Cannot load {option} {name}: {cause} Give a Hugging Face model's name, or its folder."
            ) from error
        # A folder's weights may change under one name.
        self._identity = (
            option,
            name,
            f"{sum(float(each.detach().abs().sum()) for each in self.model.parameters()):.5g}",
        )
        self._recall = Memory(cache, verbose=0).cache(_computed, ignore=["compute"])

    def _each(self, files: Sequence[Path], label: str, compute: Callable[[Path], Any]) -> np.ndarray:
        with torch.inference_mode():
            return np.array(
                [
                    self._recall(self._identity, hashlib.sha256(file.read_bytes()).hexdigest(), partial(compute, file))
                    for file in tqdm(files, label, unit="photo", leave=False, disable=None)
                ]
            )


def _computed(model: tuple[str, ...], image: str, compute: Callable[[], Any]) -> Any:
    return compute()


class Pooled(nn.Module):
    """An image model's last hidden states, averaged over the image."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def train(self, mode: bool = True) -> "Pooled":
        return super().train(False)  # batches are too small to renew its normalisation by

    def forward(self, pixels: Tensor) -> Tensor:
        states = self.model(pixel_values=pixels).last_hidden_state
        return states.mean((2, 3)) if states.ndim == 4 else states.mean(1)


class Backbone(Pretrained):
    def __init__(self, name: str, cache: Path | None) -> None:
        super().__init__("--backbone", name, cache, lambda name: AutoModel.from_pretrained(name, dtype=torch.float32))
        self.pooled = Pooled(self.model)
        with torch.no_grad():
            self.width: int = self.pooled(self._tensor([Image.new("RGB", (64, 64))])).shape[1]

    def pixels(self, files: Sequence[Path]) -> Tensor:
        return self._tensor([picture(file) for file in files])

    def features(self, files: Sequence[Path]) -> np.ndarray:
        return self._each(files, "Features", lambda file: self.pooled(self.pixels([file]))[0].numpy(force=True))

    def _tensor(self, images: list[Image.Image]) -> Tensor:
        # Squeezed square, as in the paper: a processor's centre crop would cut off the ends of the car.
        squares = [image.resize((max(image.size),) * 2) for image in images]
        return self.processor(squares, return_tensors="pt")["pixel_values"].to(device())


class Detector(Pretrained):
    def __init__(self, name: str, cache: Path | None) -> None:
        super().__init__("--detector", name, cache, _detection_model)

    def car_shares(self, files: Sequence[Path]) -> np.ndarray:
        """The share of each image that the box of its largest car covers."""
        return self._each(files, "Looking for cars", self._car_share)

    def _car_share(self, file: Path) -> float:
        size = {"size": DETECTED_AT} if self.processor.size.get("shortest_edge") else {}
        outputs = self.model(**self.processor(picture(file), return_tensors="pt", **size).to(device()))
        (found,) = self.processor.post_process_object_detection(outputs, MIN_CONFIDENCE)
        boxes, names = found["boxes"].clamp(0, 1), self.model.config.id2label
        shares = zip(found["labels"].tolist(), (boxes[:, 2:] - boxes[:, :2]).prod(1).tolist(), strict=True)
        return max((share for label, share in shares if names[label] in VEHICLES), default=0.0)


def _detection_model(name: str) -> Any:
    config, renamed = AutoConfig.from_pretrained(name), None
    if config.model_type == "detr" and getattr(config.backbone_config, "backbone", None) == "resnet50":
        config.backbone_config, renamed = ResNetConfig.from_dict({"out_indices": [1, 2, 3, 4]}), FROM_TIMM
    model, loading = AutoModelForObjectDetection.from_pretrained(
        name, config=config, key_mapping=renamed, output_loading_info=True
    )
    if loading["missing_keys"] or not set(VEHICLES) & set(config.id2label.values()):
        raise ValueError("it is not a trained detector of cars.")
    return model
