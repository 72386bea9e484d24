"""Projects from the command line and from Python: later exports, exchange, queries, deletion, migration."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from postgres_server import PASSWORD, postgres  # noqa: F401
from review_tables import QUICK, RING, clients

from fraudlab import Settings, Study, UserError
from fraudlab.cli import main
from fraudlab.commands import train
from fraudlab.report import campaigns, document
from fraudlab.workspace import adoption, exchange, opening, projects, runs, verdicts, views
from fraudlab.workspace.removal import Removal

STORED = Path(__file__).parents[1] / "stored" / "format-1"
IDS = clients()["client_id"]


@pytest.fixture(autouse=True)
def files(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clients().to_csv("week1.csv", index=False)
    Path("quick.toml").write_text(QUICK.to_toml())


@pytest.fixture
def study_for(monkeypatch):
    """The study that `fraudlab train` would fit, given these arguments."""
    found = []
    monkeypatch.setattr(train, "run", lambda args: found.append(train.study_from(args).on_everything()))
    return lambda *arguments: main(["train", *arguments, "--out", "model"]) or found[-1]


def give(rows, verdict, *arguments):
    pd.DataFrame({"client_id": IDS[rows], "verdict": verdict}).to_csv("given.csv", index=False)
    main(["verdicts", "import", "given.csv", *arguments])


def test_next_weeks_counts_get_the_verdicts_and_the_user_is_told(study_for, capsys):
    rng = np.random.default_rng(0)
    for week in ("week1.csv", "week2.csv"):  # nothing but the ids stays the same
        counts = {"calls": rng.integers(1000, size=50), "errors": rng.integers(200, size=50)}
        pd.DataFrame({"client_id": range(1001, 1051), **counts, "label": 0}).to_csv(week, index=False)
    verdicts.mark(Study("week1.csv").table, [3, 4], "fraud")
    assert np.flatnonzero(study_for("week2.csv").labels).tolist() == [3, 4]
    assert "verdicts of the project 'week1' on 2 clients" in capsys.readouterr().err


def test_a_later_ban_wins_and_the_conflict_is_listed(study_for, capsys):
    study_for("week1.csv", "--project", "api")
    give([10, 11, RING[0]], "legitimate")
    later = clients()
    later.loc[10, "deleted"] = 1
    later.to_csv("week2.csv", index=False)
    assert study_for("week2.csv").labels[[10, 11, RING[0]]].tolist() == [1, 0, 0]
    assert f"the label wins: {IDS[10]!r}." in capsys.readouterr().err
    main(["verdicts", "export", "--conflicts", "--out", "conflicts.csv"])
    listed = pd.read_csv("conflicts.csv")[["client_id", "counts"]].to_numpy().tolist()
    assert listed == [[IDS[10], "the later label"], [IDS[RING[0]], "the verdict"]]
    give([10], "legitimate")  # the same file again is no news
    assert study_for("week2.csv").labels[10] == 1
    verdicts.mark(Study("week2.csv").table, 10, "legitimate")  # someone looked again, and stands by it
    assert study_for("week2.csv").labels[10] == 0


def test_settings_saved_after_retraining_skip_no_later_verdict(study_for):
    study = Study("week1.csv", QUICK)
    verdicts.mark(study.table, 1, "fraud")
    Path("saved.toml").write_text(verdicts.use_latest(study).settings.to_toml())
    verdicts.mark(study.table, 2, "fraud")
    assert study_for("week1.csv", "--settings", "saved.toml").labels[:4].tolist() == [0, 1, 1, 0]


def test_the_report_lists_no_client_that_a_reviewer_cleared():
    study = Study("week1.csv", QUICK)
    first, *others = (row[0] for row in campaigns.listed(study, verdicts.standing(study.table)).rows)
    verdicts.mark(study.table, np.flatnonzero(study.table.ids == first), "legitimate")
    listed = document.render(study, document.Options(include_clients=True)).partition("come first?")[2]
    assert first not in listed and others[0] in listed


def test_verdicts_go_out_and_come_back_whole():
    text = (
        'Client ID;Verdict;Note;Reviewer;Time\n007;Banned;"a; b";Ada;2026-03-31 14:00\n8;;;;\n9;legit;;Bo;\n'
    )
    Path("cases.csv").write_text(text, encoding="utf-8-sig")
    main(["verdicts", "import", "cases.csv", "--project", "one"])
    main(["verdicts", "export", "--out", "out.csv"])
    one = exchange.export(projects.find("one")).sort_values("client_id")
    assert one.to_numpy().tolist()[0] == ["007", "fraud", "a; b", "Ada", "2026-03-31T14:00:00Z"]
    assert exchange.add(projects.find("one"), exchange.read(Path("out.csv"))).added == 0
    main(["verdicts", "import", "out.csv", "--project", "two"])
    assert sorted(exchange.export(projects.find("two")).to_numpy().tolist()) == sorted(
        one.to_numpy().tolist()
    )
    Path("cases.csv").write_text("id,verdict\n1,fraud\n2,perhaps\n")
    with pytest.raises(UserError, match=r"Row 2 .* 'perhaps'"):
        exchange.read(Path("cases.csv"))


def test_a_role_stays_with_its_table_and_another_table_starts_from_the_defaults():
    first = opening.open_table(Path("week1.csv"), ignore=("users",), trees=7)
    project = projects.get(first.project)
    pd.DataFrame({"account": list("abc"), "spend": [1, 2, 3]}).to_csv("other.csv", index=False)
    other = opening.open_table(Path("other.csv"), current=project)
    assert other.project != first.project and other.settings == Settings()
    assert opening.open_table(Path("week1.csv"), current=projects.get(other.project)) == first
    clients().assign(requests=5).to_csv("week2.csv", index=False)
    later = opening.open_table(Path("week2.csv"), current=projects.get(first.project))
    assert (later.project, later.settings) == (first.project, first.settings)


def test_a_query_is_remembered_without_its_password(postgres, home, study_for):  # noqa: F811
    query = "SELECT n AS client_id, random() AS errors FROM generate_series(1, 20) AS n"
    first = opening.open_table(postgres, query=query)
    project = projects.get(first.project)
    with pytest.raises(UserError, match="password"):
        opening.refresh(project)
    later = opening.refresh(project, PASSWORD)
    assert later.project == first.project and later.table != first.table
    assert len(study_for(postgres, "--project", project.name).table.ids) == 20
    assert not [file for file in home.rglob("*") if file.is_file() and b"hunter" in file.read_bytes()]


def test_deleting_a_project_takes_what_it_lists_and_nothing_else(home):
    shared = views.keep_file("shared.csv", Path("week1.csv").read_bytes())
    own = views.keep_file("events.csv", b"user,command\na,ls\n")
    gone, kept = projects.named("gone"), projects.named("kept")
    for project in (gone, kept):
        opening.open_table(shared, project)
        verdicts.mark(Study(shared).table, [1, 2], "fraud", project=project)
    gone.save_state("insider", {"events": [own]})
    with pytest.raises(UserError, match="already"):
        gone.rename("KEPT")
    removal = Removal.of(gone.rename("old"))
    assert removal.lines()[0].startswith("The verdicts on 2 clients")
    assert "The uploaded copies of events.csv" in removal.lines()
    removal.carry_out()
    assert [project.name for project in projects.listing()] == ["kept"]
    assert (shared.exists(), own.exists(), verdicts.count(kept)) == (True, False, 2)
    with closing(sqlite3.connect(home / "verdicts.sqlite")) as db:
        assert gone.key not in "".join(db.iterdump())


def test_a_format_1_workspace_becomes_projects(home):
    shutil.copytree(STORED / "workspace", home)
    frame = pd.read_csv(shutil.copy(STORED / "clients.csv", "clients.csv"))
    with closing(sqlite3.connect(home / "verdicts.sqlite")) as db, db:  # a second book of the same name
        db.execute("INSERT INTO books VALUES ('b00c', 'table', 0)")
        db.execute(
            "INSERT INTO actions VALUES (3, 'b00c', '2026-01-01T00:00:00Z', 'fraud', 'n', '', 1, NULL)"
        )
        db.execute("INSERT INTO judged VALUES (3, 'elsewhere')")
    (home / "views").mkdir()
    tab = {"table": str(Path("clients.csv").resolve()), "settings": (STORED / "settings.toml").read_text()}
    (home / "views" / "ab.json").write_text(json.dumps(tab))

    for _ in range(2):
        adoption.adopt_all()
    project, second = projects.listing()
    assert (project.name, second.name) == ("table", "table (b00c)")
    assert exchange.export(second)[["client_id", "note"]].to_numpy().tolist() == [["elsewhere", "n"]]
    assert set(exchange.export(project)["client_id"]) == set(frame["client_id"][:3])
    assert len(verdicts.history(verdicts.standing(Study("clients.csv").table))) == 4
    assert [run.name for run in runs.of_project(project)] == ["first"]
    assert [table.settings for table in project.tables()] == [Settings.load(STORED / "settings.toml")]
    assert views.load("ab").project == project.key and (home / "format").read_text() == "2"


@pytest.mark.parametrize("role", [{"account": "extra"}, {"split": "column", "split_column": "extra"}])
def test_a_later_table_opens_without_a_column_that_only_the_split_named(role):
    clients().assign(extra=np.resize(["train", "train", "test"], len(IDS))).to_csv("wide.csv", index=False)
    project = projects.create("weekly")
    opening.open_table(Path("wide.csv"), project, **role)
    view = opening.open_table(Path("week1.csv"), project)
    assert (view.settings.account, view.settings.split_column) == (None, None)
    assert Study(view.table, view.settings).test.any()
