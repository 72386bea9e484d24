"""A sentence-transformers model as published: the exact path, the GPU path and the reference."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fraudlab.errors import UserError
from fraudlab.features.vector_store import Found
from fraudlab.progress import report


def load_stock(model: str, device: str | None = None) -> Any:
    """The `SentenceTransformer`, from disk when it is there and from the hub only when it is not."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    report(0, "Loading the text model")
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        return SentenceTransformer(
            model, device=device, trust_remote_code=False, local_files_only=True
        ).float()
    except Exception as error:  # the loaders raise a different type for each way a model can be unusable
        if os.path.isdir(model):  # noqa: PTH112
            raise UserError(
                f"The folder {model} holds no sentence-transformers model that loads without running "
                "its own code; choose another model."
            ) from error
    report(0, "Downloading the text model (once)")
    try:
        return SentenceTransformer(model, device=device, trust_remote_code=False).float()
    except Exception as error:
        raise UserError(
            f"The text model {model} is not on this machine and could not be downloaded; check its name "
            "and the network, or give the folder of a model that needs no code of its own."
        ) from error


class StockEncoder:
    """Encodes with torch, on the best device it finds."""

    def __init__(self, stock: Any) -> None:
        self.stock = stock

    def stream(self, texts: Sequence[str]) -> Iterator[Found]:
        """Yield places in `texts` with their vectors, as they are done."""
        batch = 32 if self.stock.device.type == "cpu" else 128
        order = np.argsort([-len(text) for text in texts], kind="stable")
        for rows in np.split(order, range(8 * batch, len(order), 8 * batch)):
            yield rows, self.stock.encode([texts[r] for r in rows], batch_size=batch, show_progress_bar=False)
