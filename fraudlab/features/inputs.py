"""Everything label-free that models read about a set of clients."""

import mmap
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fraudlab.data.roles import Roles
from fraudlab.data.splits import thin
from fraudlab.data.table import Table
from fraudlab.errors import UserError
from fraudlab.features.feature import Feature
from fraudlab.features.history import taken
from fraudlab.runtime import progress
from fraudlab.runtime.threads import on_every_core, one_blas_thread
from fraudlab.settings import THESIS_MODEL

CHUNK = 20_000
MAPPED_AT_ONCE = 2_000  # rows; the system maps some 64 KB around each
TEXT_COMPONENTS = 32
MOST_FULLY_EMBEDDED = 50_000
READ_CHARACTERS = 400  # about what 128 tokens hold


@dataclass(frozen=True)
class Inputs:
    """Row-aligned arrays. `vectors` and `components` are `None` where text is absent or not wanted."""

    words: pd.DataFrame  # the text and categorical columns
    behaviour: np.ndarray
    features: tuple[Feature, ...]
    hashes: dict[str, np.ndarray]  # of the values that clients can share
    vectors: np.ndarray | None
    components: np.ndarray | None

    def __len__(self) -> int:
        return len(self.behaviour)

    def columns_of(self, blocks: str) -> np.ndarray:
        """The columns of `behaviour` that belong to "text", "behaviour" or "both"."""
        return np.flatnonzero([feature.belongs_to(blocks) for feature in self.features])

    def plain(self) -> np.ndarray:
        """The table's own columns and the text's components."""
        own = [i for i, feature in enumerate(self.features) if feature.kind in ("number", "category")]
        return np.hstack([self.behaviour[:, own], *([] if self.components is None else [self.components])])

    def take(self, rows: np.ndarray) -> Inputs:
        vectors, components = (
            None if a is None else _rows_of(a, rows) for a in (self.vectors, self.components)
        )
        return Inputs(
            self.words.iloc[rows],
            self.behaviour[rows],
            self.features,
            taken(self.hashes, rows),
            vectors,
            components,
        )


def _rows_of(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of the rows. The pages of a mapped file are let go, so that it never lies in memory whole."""
    mapping = matrix.base
    if getattr(matrix, "mode", "") != "r" or not isinstance(mapping, mmap.mmap) or sys.platform == "win32":
        return matrix[rows]
    found = np.empty((len(rows), *matrix.shape[1:]), matrix.dtype)
    for start in range(0, len(rows), MAPPED_AT_ONCE):
        found[start : start + MAPPED_AT_ONCE] = matrix[rows[start : start + MAPPED_AT_ONCE]]
        mapping.madvise(mmap.MADV_DONTNEED)
    return found


def in_chunks(compute: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, title: str = "") -> np.ndarray:
    """`compute(rows)`, a few rows at a time so that memory stays bounded. There must be a row."""
    starts = range(0, len(rows), CHUNK)
    parts = on_every_core(lambda start: compute(rows[start : start + CHUNK]), starts)
    for start, part in zip(starts, parts, strict=True):
        if start == 0:
            result = np.empty((len(rows), *part.shape[1:]), part.dtype)
        result[start : start + CHUNK] = part
        if title:
            progress.report((start + len(part)) / len(rows), title)
    return result


def for_every_row(
    total: int, rows: np.ndarray, known: np.ndarray, compute: Callable[[np.ndarray], np.ndarray], title: str
) -> np.ndarray:
    """The `known` values for `rows`, and `compute`'s for the rest of `total` rows."""
    values = np.empty((total, *known.shape[1:]), known.dtype)
    values[rows] = known
    others = np.setdiff1d(np.arange(total), rows, assume_unique=True)
    if len(others) and known.size:
        values[others] = in_chunks(compute, others, title)
    return values


@dataclass(frozen=True)
class Basis:
    """Principal axes. Sums run in double precision, so that a row's result is the same in any batch."""

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, matrix: np.ndarray, rows: np.ndarray, count: int) -> Basis:
        sample = _finite(_rows_of(matrix, thin(rows, CHUNK))).astype(float)
        mean = sample.mean(axis=0)
        sample -= mean
        scatter = sample.T @ sample
        with one_blas_thread():  # its many small steps would spend longer waiting for each other
            axes = np.linalg.eigh(scatter)[1][:, ::-1][:, :count]
        return cls(mean, axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])]))

    def project(self, matrix: np.ndarray) -> np.ndarray:
        def part(rows: np.ndarray) -> np.ndarray:
            return ((_finite(_rows_of(matrix, rows)) - self.mean) @ self.axes).round(6).astype(np.float32)

        return in_chunks(part, np.arange(len(matrix)))


@dataclass(frozen=True)
class Components:
    """The text vectors' principal components, fitted on the training rows."""

    basis: Basis
    values: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray | None, train: np.ndarray) -> Components | None:
        if vectors is None:
            return None
        basis = Basis.fit(vectors, np.flatnonzero(train), TEXT_COMPONENTS)
        return cls(basis, basis.project(vectors))


def _finite(matrix: np.ndarray) -> np.ndarray:
    if not np.isfinite(matrix).all():
        raise UserError("The vectors hold a missing or infinite number; replace it and try again.")
    return matrix


def joined_text(frame: pd.DataFrame, columns: tuple[str, ...]) -> pd.Series:
    """The text columns as one text a client."""
    text = frame[columns[0]]
    for column in columns[1:]:
        text = text + " " + frame[column]
    return text.str.strip()


def texts_to_embed(frame: pd.DataFrame, columns: tuple[str, ...], mode: str) -> list[pd.Series]:
    """The columns apart, or joined. Where that is more than a model reads, a long one hides no other."""
    if mode == "separate":
        return [frame[column] for column in columns]
    text = joined_text(frame, columns)
    if mode == "joint" and len(columns) > 1 and (long := (text.str.len() > READ_CHARACTERS).to_numpy()).any():
        share, rows = READ_CHARACTERS // len(columns), frame[list(columns)][long].to_numpy(object)
        ordered = (sorted(parts, key=len) for parts in rows)
        text = text.copy()
        text[long] = [" ".join([*(part[:share] for part in parts[:-1]), parts[-1]]) for parts in ordered]
    return [text]


def text_vectors(
    frame: pd.DataFrame, columns: tuple[str, ...], model: str, mode: str, static: bool = False
) -> np.ndarray | None:
    """Sentence vectors of the text columns, embedded as one text or side by side."""
    from fraudlab.features.embedding import embed

    if not columns:
        return None
    texts = texts_to_embed(frame, columns, mode)
    blocks = [embed(text.tolist(), model, dtype=np.float16, static=static) for text in texts]
    return np.hstack(blocks) if blocks[1:] else blocks[0]


def own_vectors(source: str | Path | np.ndarray, rows: int) -> np.ndarray:
    """The user's own embeddings, one for each row; a file is mapped, not read."""
    try:
        vectors = (
            source if isinstance(source, np.ndarray) else np.load(source, mmap_mode="r", allow_pickle=False)
        )
    except (ValueError, EOFError) as error:
        raise UserError(
            "The vectors must be a whole .npy file of numbers, as numpy.save writes it."
        ) from error
    if getattr(vectors, "ndim", 0) != 2 or vectors.dtype.kind not in "fiu" or not vectors.shape[1]:
        raise UserError("The vectors must be a 2-D array of numbers, with one row for each client.")
    if len(vectors) != rows:
        raise UserError(
            f"There are {len(vectors):,} vectors for {rows:,} clients; give one for each row, in order."
        )
    return vectors


def is_static(table: Table, embedding: str, model: str, fine_tune: int) -> bool:
    """Left to itself, a large table takes static vectors of the one model whose loss has been measured."""
    if embedding == "static" and fine_tune:
        raise UserError("Fine-tuning needs the full text model, not static vectors; choose one of the two.")
    large = len(table.ids) > MOST_FULLY_EMBEDDED and model == THESIS_MODEL and not fine_tune
    return large if embedding == "auto" else embedding == "static"


def embed_table(
    table: Table, roles: Roles, model: str, mode: str, static: bool, _weights: str | None
) -> np.ndarray | None:
    """`_weights` is the model's fingerprint, so that other weights give the stage another key."""
    return text_vectors(table.frame, roles.text, model, mode, static)


def table_vectors(
    whole: Table, sample: np.ndarray | None, own: Path | None, embedded: np.ndarray | None
) -> np.ndarray | None:
    """The user's own vectors if there are any, for the rows in the sample."""
    if own is None:
        return embedded
    found = own_vectors(own, len(whole.ids))
    return found if sample is None else found[sample]
