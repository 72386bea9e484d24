"""Choose how to run a text model on this machine, preparing its fast form the first time."""

import platform
import shutil
import warnings
from contextlib import suppress
from ctypes.util import find_library
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock

from fraudlab.errors import UserError
from fraudlab.features.text import model_files
from fraudlab.features.text.fast_encoder import FastEncoder
from fraudlab.features.text.stock_encoder import StockEncoder, load_stock
from fraudlab.runtime.home import atomic
from fraudlab.runtime.progress import report

FORMAT = 10  # raise it when the prepared files or the way they are made change
# A few checks cannot vouch for 8 bits: a model can pass them and still fall to 0.996 on one text in a
# thousand. So 8 bits are for weights that were measured on thousands of texts.
PROVEN_IN_8_BITS = {model_files.DEFAULT_FINGERPRINT}
_CANARIES = ["short", "Does this prepared model still give the vectors of its original?"]
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")

type Encoder = FastEncoder | StockEncoder


@lru_cache(maxsize=1)
def encoder_for(model: str, fingerprint: str) -> Encoder:
    """The fastest encoder that agrees with `model`."""
    if has_gpu():
        return StockEncoder(load_stock(model))
    try:
        model_files.models_folder().mkdir(parents=True, exist_ok=True)
        target = model_files.models_folder() / f"{fingerprint}-{FORMAT}"
        with FileLock(f"{target}.lock"):
            return _open(model, target) or _prepare(model, target, fingerprint in PROVEN_IN_8_BITS)
    except UserError:
        raise
    except Exception as error:  # a full disk, or a variant of the model that onnxruntime refuses
        warnings.warn(f"The text model runs slowly, as it could not be tuned: {error}", stacklevel=2)
        return StockEncoder(load_stock(model, "cpu"))


def has_gpu() -> bool:
    """Whether torch can use a GPU. Importing torch takes seconds, so look for a driver first."""
    system = platform.system()
    driver = (
        any(Path(device).exists() for device in _GPU_DEVICES)
        or (system == "Darwin" and platform.machine() == "arm64")
        or (system == "Windows" and find_library("nvcuda"))
    )
    if not driver or version("torch").endswith("+cpu"):
        return False
    import torch

    return torch.cuda.is_available() or torch.backends.mps.is_available()


def _open(model: str, target: Path) -> Encoder | None:
    """What was prepared earlier, unless it is missing, damaged or computes something else on this CPU."""
    if (target / "stock").exists():
        return StockEncoder(load_stock(model, "cpu"))
    with suppress(Exception):  # onnxruntime and tokenizers raise bare Exceptions
        encoder = FastEncoder(target)
        expected = np.load(target / "canary.npy")
        if np.linalg.norm(encoder.encode(_CANARIES) - expected) < 0.03 * np.linalg.norm(expected):
            return encoder
    return None


def _prepare(model: str, target: Path, proven: bool) -> Encoder:
    from fraudlab.features.text.export import export

    stock = load_stock(model, "cpu")
    report(0, "Tuning the text model for this machine (once)")
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    try:
        form = export(stock, target, ["int8", "float32"] if proven else ["float32"])
    except BaseException:
        shutil.rmtree(target, ignore_errors=True)
        raise
    (target / form).touch()
    if form == "stock":
        return StockEncoder(stock)
    with atomic(target / "canary.npy") as draft:  # written last: without it, nothing here is used
        np.save(draft, stock.encode(_CANARIES, show_progress_bar=False))
    return FastEncoder(target)
