"""The fast encoders against sentence-transformers, on tiny models with random weights."""

import json
import socket
import subprocess
import sys

import numpy as np
import pytest
from tables import QUICK, sample_rows
from text_models import tiny_model

from fraudlab import Study, load_model
from fraudlab.errors import UserError
from fraudlab.features.embedding import embed, forget, model_fingerprint
from fraudlab.features.text import encoders, export, model_files
from fraudlab.features.text.stock_encoder import load_stock

RNG = np.random.default_rng(0)
TEXTS = ["", "a b " * 200, *("".join(RNG.choice(list("abcdefg  "), n)).strip() for n in range(1, 60))]


def worst_cosine(model):
    ours, stock = embed(TEXTS, model), load_stock(model).encode(TEXTS)
    return ((ours * stock).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(stock, axis=1)).min()


def form():
    return [path.name for path in model_files.models_folder().glob("*/*") if not path.suffix]


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Own caches, no GPU and no network."""
    attempts = []

    def refuse(*args, **kwargs):
        attempts.append(args)
        raise OSError("no network")

    monkeypatch.setenv("FRAUDLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(model_files, "models_folder", lambda: tmp_path / "prepared")
    monkeypatch.setattr(encoders, "has_gpu", lambda: False)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield attempts
    encoders.encoder_for.cache_clear()
    assert attempts == []


@pytest.fixture
def proven(monkeypatch):
    """A tiny model that may run in 8 bits."""

    def make(*arguments, **options):
        model = tiny_model(*arguments, **options)
        monkeypatch.setattr(encoders, "PROVEN_IN_8_BITS", {model_fingerprint(model)})
        return model

    return make


@pytest.mark.parametrize(
    ("family", "pooling", "options", "expected"),
    [
        ("bert", "cls", {}, "int8"),
        ("xlm-roberta", "mean", {}, "int8"),
        ("bert", "mean", {"hidden_act": "relu"}, "stock"),  # caught by the check alone
        ("electra", "max", {}, "stock"),
    ],
)
def test_every_model_agrees_with_sentence_transformers(tmp_path, proven, family, pooling, options, expected):
    assert worst_cosine(proven(tmp_path, family, pooling, **options)) >= 0.999
    assert form() == [expected]


def test_a_model_that_is_not_proven_in_8_bits_runs_in_float32(tmp_path):
    assert worst_cosine(tiny_model(tmp_path)) >= 0.99999
    assert form() == ["float32"]


def test_a_model_too_delicate_for_8_bits_runs_in_float32(tmp_path, proven, monkeypatch):
    monkeypatch.setattr(export, "MEAN_COSINE", 0.999999)
    assert worst_cosine(proven(tmp_path)) >= 0.99999
    assert form() == ["float32"]


def test_a_vector_does_not_depend_on_its_batch(tmp_path, proven):
    together = embed(TEXTS, model := proven(tmp_path))
    forget(TEXTS, model)
    assert np.array_equal(together, np.concatenate([embed([text], model) for text in TEXTS]))
    assert form() == ["int8"]


def test_a_later_process_needs_no_torch(tmp_path):
    model = tiny_model(tmp_path)
    embed(["a"], model)
    script = (
        "import pathlib, sys; from fraudlab.features import embedding, text;"
        "text.model_files.models_folder = lambda: pathlib.Path(sys.argv[2]);"
        "print(embedding.embed(['b'], sys.argv[1]).shape,"
        "[name for name in ('torch', 'onnxruntime') if sys.modules.get(name)])"
    )
    command = [sys.executable, "-c", script, model, model_files.models_folder()]
    assert subprocess.check_output(command, text=True).strip() == "(1, 24) ['onnxruntime']"


def test_a_damaged_prepared_model_is_made_again(tmp_path):
    model = tiny_model(tmp_path)
    before = embed(TEXTS, model)
    for name in ("network.pickle", "words.npy", "tokenizer.json"):
        forget(TEXTS, model)
        encoders.encoder_for.cache_clear()
        (path,) = model_files.models_folder().glob(f"*/{name}")
        path.write_bytes(path.read_bytes()[:20].ljust(path.stat().st_size, b"\0"))
        assert np.array_equal(embed(TEXTS, model), before)


def test_with_nowhere_to_keep_a_prepared_model_the_original_runs(tmp_path):
    model_files.models_folder().write_text("a file where the folder should be")
    with pytest.warns(UserWarning, match="runs slowly"):
        assert worst_cosine(tiny_model(tmp_path)) >= 0.99999


def test_with_a_gpu_the_original_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "has_gpu", lambda: True)
    assert worst_cosine(tiny_model(tmp_path)) >= 0.99999
    assert form() == []


def test_a_models_own_code_never_runs(tmp_path):
    model = tiny_model(tmp_path)
    (tmp_path / "model/own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Step: ...")
    (tmp_path / "model/modules.json").write_text(
        json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Step"}])
    )
    with pytest.raises(UserError, match="its own code"):
        embed(["a"], model)
    assert not (tmp_path / "ran").exists()


def test_a_model_without_its_vocabulary_is_refused(tmp_path):
    model = tiny_model(tmp_path)
    (tmp_path / "model/tokenizer.json").unlink()
    with pytest.raises(UserError, match="no complete"):
        embed(["a"], model)


def test_no_model_and_no_network_is_one_sentence_without_retries(isolated, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    with pytest.raises(UserError, match="could not be downloaded"):
        embed(["a"], "nobody/nothing")
    assert 1 <= len(isolated) <= 2
    isolated.clear()


def test_a_blank_model_name_is_refused():
    with pytest.raises(UserError, match="no name"):
        embed(["a"], "")


def test_a_static_vector_is_the_mean_of_the_models_token_vectors(tmp_path):
    stock = load_stock(model := tiny_model(tmp_path))
    tokens = stock.tokenizer("ab c ab", add_special_tokens=False)["input_ids"]
    mean = stock[0].auto_model.get_input_embeddings().weight.detach().numpy()[tokens].mean(axis=0)
    found = embed(["ab c ab", None], model, static=True)
    assert np.allclose(found[0], mean / np.linalg.norm(mean), atol=1e-3) and not found[1].any()


def test_a_large_table_takes_static_vectors_and_its_model_file_remembers(tmp_path, monkeypatch):
    model, frame = tiny_model(tmp_path), sample_rows(300)
    monkeypatch.setattr("fraudlab.features.inputs.THESIS_MODEL", model)
    monkeypatch.setattr("fraudlab.features.inputs.MOST_FULLY_EMBEDDED", 299)
    study = Study(frame, QUICK.replace(model=model))
    assert study.vectors.shape[1] == 64 and not study.replace(recipe="thesis").static_text
    study.detector().save(tmp_path / "detector")
    saved = load_model(tmp_path / "detector")
    assert saved.summary()["Text model"].startswith("static vectors")
    assert np.allclose(saved.predict(frame[study.test])["score"], study.predictions(study.test)["score"])
