"""The vector cache, with a stand-in encoder that records what it is asked."""

import hashlib
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudlab.features import embedding
from fraudlab.features.embedding import clean, embed, forget, model_fingerprint, save_pack
from fraudlab.features.text import encoders, model_files, vector_store
from fraudlab.runtime import progress
from fraudlab.runtime.digest import digest
from fraudlab.runtime.home import folder
from fraudlab.settings import THESIS_MODEL

TEXTS = [f"secret text {number}" for number in range(20)]


def vector(text):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=8)


def expected(texts):
    return np.array([vector(text) for text in texts], np.float16)


def shards():
    return sorted(folder("vectors").rglob("*.npz"))


@pytest.fixture(autouse=True)
def asked(monkeypatch, tmp_path):
    seen = []

    class Recorder:
        def stream(self, texts):
            for row in reversed(range(len(texts))):
                seen.append(texts[row])
                yield np.array([row]), vector(texts[row])[None]

    monkeypatch.setenv("FRAUDLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(embedding, "PACK", tmp_path / "pack.npz")
    monkeypatch.setattr(model_files, "models_folder", lambda: tmp_path / "prepared")
    monkeypatch.setattr(embedding, "_fetch", lambda m: embedding.known_fingerprint(m) or digest(m))
    monkeypatch.setattr(encoders, "encoder_for", lambda model, key: Recorder())
    return seen


def test_each_distinct_text_is_encoded_once_and_rows_keep_their_order(asked):
    first, second = ["b", "a", "b"], ["c", "a", "b", "c"]
    assert np.array_equal(embed(first), expected(first))
    assert np.array_equal(embed(second), expected(second))
    assert sorted(asked) == ["a", "b", "c"]


def test_odd_values_are_read_as_plain_text():
    values = [None, np.nan, pd.NA, pd.NaT, " ", "𝐅𝐫𝐞𝐞", "a\x00b\ud800", "🔥", 7, "x" * 10**6]
    plain = ["", "", "", "", "", "Free", "ab", "🔥", "7", "x" * embedding.MAX_CHARACTERS]
    assert np.array_equal(embed(values), expected(plain))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=())))
def test_cleaning_twice_changes_nothing(text):
    assert clean(clean(text)).encode() == clean(text).encode()


def test_shapes_and_types():
    assert embed([]).shape == (0, 8)
    assert embed("one text").shape == (1, 8)
    assert embed(pd.Series(["a", None], index=[5, 3])).dtype == np.float32
    assert embed(iter(["a"]), dtype=np.float16).dtype == np.float16


def test_models_do_not_share_vectors_and_a_changed_folder_starts_afresh(asked, tmp_path):
    model = tmp_path / "model"
    model.mkdir()
    (model / "model.safetensors").write_text("trained")
    for name in ("one", "two", model, model):
        embed(["a"], name)
    assert len(asked) == 3
    (model / "model.safetensors").write_text("retrained")
    embed(["a"], model)
    assert len(asked) == 4
    forget(["a"], model)
    assert len(shards()) == 2
    forget(["a"])
    assert shards() == []


def test_a_fingerprint_follows_what_decides_the_vectors_and_not_the_place(asked, tmp_path):
    model, files = tmp_path / "model", ["model.safetensors", "tokenizer.json", "1_Pooling/config.json"]
    (model / "1_Pooling").mkdir(parents=True)
    (model / "modules.json").write_text('[{"path": ""}, {"path": "1_Pooling"}]')
    for name in files:
        (model / name).write_text("old")
    seen = [model_fingerprint(model)]
    embed(["a"], model)
    model = model.rename(tmp_path / "moved")
    for unused in ("README.md", "pytorch_model.bin", "vocab.txt"):
        (model / unused).write_text("only in a clone")
    embed(["a"], model)
    assert (model_fingerprint(model), asked) == (seen[0], ["a"])
    for name in files:
        (model / name).write_text("other")
        seen.append(model_fingerprint(model))
    assert len(set(seen)) == 4


@pytest.mark.parametrize("model", [THESIS_MODEL, "nobody/not-downloaded"])
def test_vectors_stored_in_format_1_are_still_found(asked, model):
    root = folder("vectors", hashlib.sha256(ascii(model).encode()).hexdigest()[:16])
    vector_store.write_shard(root / "old.npz", map(vector_store.key_of, TEXTS), expected(TEXTS))
    for texts in (TEXTS, [*TEXTS, "new"], [*TEXTS, "new"]):
        assert np.array_equal(embed(texts, model), expected(texts))
    assert asked == ["new"]


def test_no_text_is_kept():
    embed(TEXTS)
    assert [b"secret" in path.read_bytes() for path in shards()] == [False]


def test_work_is_saved_as_it_goes_and_resumed(asked, monkeypatch):
    def stop_half_way(fraction, text, partial):
        if fraction > 0.5:
            assert len(shards()) == len(asked)  # on disk already, so a kill would not lose it
            raise KeyboardInterrupt

    monkeypatch.setattr(embedding, "SAVE_SECONDS", 0)
    monkeypatch.setattr(progress, "_listener", stop_half_way)
    with pytest.raises(KeyboardInterrupt):
        embed(TEXTS)
    progress.listen(None)
    assert np.array_equal(embed(TEXTS), expected(TEXTS))
    assert sorted(asked) == sorted(TEXTS)


def test_damage_anywhere_in_a_shard_never_changes_the_result():
    embed(TEXTS)
    (path,) = shards()
    good = path.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 0xFF]) + good[at + 1 :] for at in range(0, len(good), 3)]
    for damaged in [b"", good[:-30], *flipped]:
        for other in shards():
            other.unlink()
        path.write_bytes(damaged)
        assert np.array_equal(embed(TEXTS), expected(TEXTS))


def test_a_full_disk_does_not_lose_the_result(monkeypatch):
    def full(*args, **kwargs):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    assert np.array_equal(embed(TEXTS), expected(TEXTS))
    assert shards() == []


def test_writers_side_by_side_merge_small_shards_and_lose_nothing(asked, monkeypatch):
    monkeypatch.setattr(vector_store, "SMALL_SHARDS", 3)
    folder("vectors")
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(np.concatenate(list(pool.map(embed, TEXTS))), expected(TEXTS))
    embed(["one more"])
    asked.clear()
    assert np.array_equal(embed(TEXTS), expected(TEXTS))
    assert asked == []
    assert len(shards()) <= 3


def test_forget_deletes_only_the_given_texts(asked):
    embed(TEXTS)
    forget(TEXTS[:2])
    assert expected(TEXTS[:1]).tobytes() not in shards()[0].read_bytes()
    asked.clear()
    embed(TEXTS)
    assert sorted(asked) == TEXTS[:2]


def test_a_pack_serves_the_default_model_only(asked):
    save_pack(TEXTS, embedding.PACK)
    forget(TEXTS)
    asked.clear()
    assert np.array_equal(embed([*TEXTS, "new"]), expected([*TEXTS, "new"]))
    embed(TEXTS[:1], "another")
    assert asked == ["new", TEXTS[0]]


def test_another_process_reads_the_cache_without_loading_a_model():
    embed(["a text of this test"])
    script = (
        "import sys; from fraudlab.features.embedding import embed;"
        "print(embed(['a text of this test']).shape, {'torch', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "(1, 8) set()"
