"""Every main page, standing alone, on tables that lack something."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest
from tables import QUICK, clients, sample_rows

from fraudlab import Study
from fraudlab.runtime.paths import APP_ROOT
from fraudlab.ui import background, map_view
from fraudlab.workspace import projects
from fraudlab.workspace.views import NO_TABLE, View

TABLES = {
    "no label": (lambda: clients().drop(columns="label"), "no labels"),
    "three frauds": (lambda: clients().assign(label=(np.arange(600) < 3).astype(int)), "at least 5"),
    "only text": (lambda: sample_rows(400)[["name", "description", "deleted"]], None),
    "one column": (lambda: clients(40)[["requests"]].assign(label=np.arange(40) % 2), None),
    "unknown classes": (
        lambda: clients().assign(label=lambda f: f["label"].map({0: "x", 1: "y"})),
        "“Value that means fraud”",
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_pages_work_as_far_as_they_can(kind, tmp_path):
    make, cause = TABLES[kind]
    make().to_csv(table := tmp_path / "table.csv", index=False)
    for name in ("data", "map", "classifier", "ensemble", "review", "report"):
        page = AppTest.from_file(APP_ROOT / "pages" / f"{name}.py", default_timeout=300)
        page.session_state.tab, page.session_state.view = "0", View(table, QUICK)
        page.run()
        told = (
            " ".join(box.value for box in (*page.error, *page.warning, *page.info))
            .replace("\\", "")
            .replace("\u2060", "")
        )
        assert not page.exception
        assert "went wrong" not in told, name
        assert cause or not page.error, name
        if cause and name in ("classifier", "ensemble"):
            assert cause in told


def test_new_clients_are_scored_from_a_query(tmp_path):
    clients().to_csv(table := tmp_path / "table.csv", index=False)
    night, study = clients(80, seed=1).drop(columns="label"), Study(table, QUICK)
    with closing(sqlite3.connect(tmp_path / "api.db")) as database:
        night.to_sql("night", database, index=False)
    expected = study.detector().predict(night)
    page = AppTest.from_file(APP_ROOT / "pages" / "ensemble.py", default_timeout=300)
    page.session_state.tab, page.session_state.view = "0", View(table, QUICK)

    def score(query):
        page.session_state["ensemble-tab"] = "Use the detector"
        boxes = {box.label: box for box in page.run().text_input}
        boxes["File, folder, glob or database URL"].set_value(f"sqlite:///{tmp_path}/api.db")
        boxes["Query, for a database"].set_value(query)
        page.session_state["ensemble-tab"] = "Use the detector"
        return next(button for button in page.button if button.label == "Score them").click().run()

    assert "no such table" in score("SELECT * FROM day").error[0].value
    shown = score("SELECT * FROM night").dataframe[-1].value.sort_index()
    assert shown["score"].tolist() == expected["score"].astype(float).round(3).tolist()


def test_a_table_rounds_what_streamlit_would_cut_off():
    def draw():
        import pandas as pd

        from fraudlab.ui import widgets

        frame = pd.DataFrame({"share": [0.99996, 0.0569], "mean": [0.666, 149.999]}, dtype="float32")
        widgets.table(frame, {"share": widgets.percent_column(), "mean": widgets.count_column(step=0.01)})

    shown = AppTest.from_function(draw, default_timeout=100).run().dataframe[0].value
    assert shown.to_dict("list") == {"share": [1.0, 0.057], "mean": [0.67, 150.0]}


def test_a_query_on_the_data_page_becomes_the_table(home, tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "shop.db")) as db:
        clients().to_sql("clients", db, index=False)
    page = AppTest.from_file(APP_ROOT / "pages" / "data.py", default_timeout=120)
    page.session_state.tab, page.session_state.view = "0", View(NO_TABLE, QUICK, projects.create("shop").key)
    next(box for box in page.run().text_input if box.label == "Database URL").set_value(f"sqlite:///{file}")
    for query, rows in (("SELECT * FROM nowhere", None), ("SELECT * FROM clients LIMIT 70", 70)):
        page.text_area[0].set_value(query)
        next(button for button in page.button if button.label == "Run the query").click().run()
        assert bool(page.error) == (rows is None)
    assert len(pd.read_parquet(page.session_state.view.table)) == rows
    assert projects.find("shop").origin().query == query


def test_tables_and_detectors_of_one_name_and_day_can_each_be_chosen(home, tmp_path):
    project = projects.create("weekly")
    for week in (1, 2):
        (tmp_path / str(week)).mkdir()
        clients(seed=week).to_csv(table := tmp_path / str(week) / "clients.csv", index=False)
        project.keep_table(table, QUICK)
        project.keep_detector(table, "clients.csv", f"Detector {week}")
    page = AppTest.from_file(APP_ROOT / "pages" / "data.py", default_timeout=120)
    page.session_state.tab, page.session_state.view = "0", View(table, QUICK, project.key)
    page.run()
    for label in ("Its detectors", "Its tables"):
        box = next(box for box in page.selectbox if box.label == label)
        assert len(set(box.options)) == 2
        box.select_index(1).run()
    assert page.session_state.view.table == tmp_path / "1" / "clients.csv"
    assert "Download Detector 1" in [button.label for button in page.get("download_button")]


def test_a_large_table_is_read_grouped_and_checked_in_workers(tmp_path, monkeypatch):
    clients().to_csv(table := tmp_path / "large.csv", index=False)
    monkeypatch.setattr("fraudlab.study.LARGE_FILE_BYTES", 0)
    for stage in (Study.whole_table, Study.grouping, Study.leaks):
        monkeypatch.setattr(stage, "compute", None)  # in this process alone
    page = AppTest.from_file(APP_ROOT / "pages" / "data.py", default_timeout=100)
    page.session_state.tab, page.session_state.view = "0", View(NO_TABLE, QUICK, projects.create("large").key)
    page.run()
    next(box for box in page.text_input if "on this machine" in box.label).set_value(str(table))
    next(button for button in page.button if button.label == "Open").click().run()
    assert not page.error and page.session_state.view.table == table


def test_a_large_map_and_a_new_min_pts_are_drawn_from_a_sample_first(tmp_path, monkeypatch):
    clients(1500, seed=4).to_csv(table := tmp_path / "many.csv", index=False)
    monkeypatch.setattr("fraudlab.drafts.LARGE", 500)
    monkeypatch.setattr("fraudlab.drafts.SAMPLE", 400)
    drawn, draw = [], map_view.draw

    def watch(study, *others):
        drawn.append((len(study.clusters.labels), study.thin_tree, background.is_draft()))
        draw(study, *others)

    monkeypatch.setattr(map_view, "draw", watch)
    page = AppTest.from_file(APP_ROOT / "pages" / "map.py", default_timeout=100)
    page.session_state.tab, page.session_state.view = "0", View(table, QUICK)
    page.run()
    next(slider for slider in page.slider if slider.label == "minPts").set_value(7).run()
    final = 1500, False, False
    assert not page.error and drawn == [(400, False, True), final, (1500, True, True), final]
