"""A sentence-transformers model as published: the exact path, the GPU path and the reference."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fraudlab.errors import UserError
from fraudlab.progress import report


def load_stock(model: str, device: str | None = None) -> Any:
    """The `SentenceTransformer`, from disk when it is there and from the hub only when it is not."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    report(0, "Loading the text model")
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        return SentenceTransformer(model, device=device, trust_remote_code=False, local_files_only=True)
    except Exception as error:  # the loaders raise a different type for each way a model can be unusable
        if Path(model).is_dir():
            raise UserError(
                f"The folder {model} holds no sentence-transformers model that loads without running "
                "its own code; choose another model."
            ) from error
    report(0, "Downloading the text model (once)")
    try:
        return SentenceTransformer(model, device=device, trust_remote_code=False)
    except Exception as error:
        raise UserError(
            f"The text model {model} is not on this machine and could not be downloaded; check its name "
            "and the network, or give the folder of a model that needs no code of its own."
        ) from error


class StockEncoder:
    """Encodes with torch, on the best device it finds."""

    def __init__(self, model: str) -> None:
        self.model = load_stock(model)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.encode(list(texts), show_progress_bar=False)
