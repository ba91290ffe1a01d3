"""Text to vectors. Chroma's own embedder fails with current tokenizers, and downloads from a bucket of its own."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 256
Vector = NDArray[np.float32]


class Embedder:
    def __init__(self, tokenizer_file: Path, weights: Path) -> None:
        tokenizer = Tokenizer.from_file(tokenizer_file)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # providers need the cores too
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def __call__(self, text: str) -> Vector:
        """Of unit length. One text at a time needs no padding, and on a CPU a batch gains little."""
        ids = np.array([self._tokenizer.encode(text[: MAX_TOKENS * 20]).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return (mean / np.linalg.norm(mean)).astype(np.float32)
