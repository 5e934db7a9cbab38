"""Turns sentences into vectors of length 1."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._session = onnxruntime.InferenceSession(folder / "model_quantized.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        return np.array([self._encode_one(sentence) for sentence in sentences])

    def _encode_one(self, sentence: str) -> np.ndarray:
        ids = np.array([self._tokenizer.encode(sentence, padding=None).ids], np.int64)
        mask = np.ones_like(ids)
        (states,) = self._session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})
        total = states[0].sum(axis=0)
        return total / np.linalg.norm(total)
