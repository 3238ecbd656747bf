"""A trained autoencoder's first half as plain numbers, so that valuing needs no PyTorch."""

import numpy as np

from revalue.settings.strict import Strict


class Layer(Strict):
    weights: list[list[float]]
    bias: list[float]


class Encoder(Strict):
    streams: list[list[Layer]]  # forward, then reversed
    blend: list[float]
    low: list[float] = [0]
    span: list[float] = [1]

    def code(self, features: np.ndarray) -> np.ndarray:
        code = np.zeros(1)
        for layers, weight, hidden in zip(self.streams, self.blend, (features, features[:, ::-1]), strict=True):
            for layer in layers:
                hidden = hidden @ np.transpose(layer.weights) + layer.bias
                hidden = np.maximum(hidden, np.expm1(np.minimum(hidden, 0)))  # ELU
            code = code + weight * hidden
        return (code - self.low) / self.span

    def scaled_to(self, features: np.ndarray) -> "Encoder":
        """With codes that run from 0 to 1 over these rows, as the factors do."""
        code = self.code(features)
        span = np.maximum(np.ptp(code, axis=0), 1e-6)
        return self.model_copy(update={"low": code.min(axis=0).tolist(), "span": span.tolist()})
