import json

import pandas as pd
import pytest
from tables import QUICK, clients

from fraudlab import Study
from fraudlab.cli import COMMANDS, main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clients().to_csv("clients.csv", index=False)
    (tmp_path / "quick.toml").write_text(QUICK.to_toml())


def test_evaluate_prints_the_studys_numbers(capsys):
    main(["evaluate", "clients.csv", "--settings", "quick.toml", "--ignore", "plan", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert list(printed) == ["rows", "positives", "roles", "warnings", "methods"]
    assert printed["methods"] == Study("clients.csv", QUICK.replace(ignore="plan")).results()
    assert printed["roles"]["ignored"] == ["plan"]


def test_train_uses_every_label_and_score_keeps_ids_and_order(capsys):
    main(["train", "clients.csv", "--settings", "quick.toml", "--out", "model"])
    assert "600 labelled clients" in capsys.readouterr().out
    ids = ["1234567890123456789", "1234567890123456788", "007", "", "null"]
    clients(5, seed=1).drop(columns="label").assign(client_id=ids).to_csv("new.csv", index=False)
    main(["score", "model", "new.csv", "--out", "scores.csv"])
    assert pd.read_csv("scores.csv", dtype=str, keep_default_na=False)["client_id"].tolist() == ids


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate nowhere.csv", "no file"),
        ("evaluate clients.csv --label absent", "absent"),
        ("evaluate clients.csv --settings nowhere.toml", "nowhere.toml"),
        ("evaluate clients.csv --vectors quick.toml", ".npy"),
        ("evaluate", "TABLE"),
        ("train clients.csv --out clients.csv", "itself"),
        ("score clients.csv clients.csv --out scores.csv", "not a fraudlab model"),
        ("app nowhere.csv", "no file"),
    ],
)
def test_a_mistake_is_one_sentence_and_status_2(arguments, cause, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments.split())
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out) == (2, "")
    assert cause in printed.err.splitlines()[-1]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    assert stop.value.code == 0
    assert f"fraudlab {command}" in capsys.readouterr().out
