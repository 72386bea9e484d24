import csv
import gzip
import json
import subprocess
import sys

import pandas as pd
import pytest
from graph_examples import numbered, worked_example
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudlab.cli import main
from fraudlab.errors import UserError
from fraudlab.insider.graphs import files, gfile, graph, jsonfile, sample
from fraudlab.insider.graphs.analysis import analyse
from fraudlab.insider.graphs.graph import Graph
from fraudlab.insider.graphs.options import Options
from fraudlab.insider.graphs.sessions import Columns, sessions

fuzz = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def vertex(name, **attributes):
    return {"vertex": {"id": name, "attributes": attributes}}


def edge(source, target, directed="true"):
    return {"edge": {"source": source, "target": target, "directed": directed, "attributes": {"label": "to"}}}


def as_json(*items):
    return "[\n" + ",\n".join(map(json.dumps, items)) + "\n]"


def test_subdues_dialect():
    text = '% note\nv 1 http://a/*b % note\nv 2 "50% \\"\ne 1 2 -1.5\nXP\nv 1 it\'s\nu 1 1 x'
    first, second = gfile.parse(text)
    assert first.graph == Graph(("http://a/*b", "50% \\"), ((0, 1, "-1.5", True),))
    assert (second.name, second.graph) == ("2", Graph(("it's",), ((0, 0, "x", False),)))
    assert gfile.parse(text, directed=False)[0].graph.edges == ((0, 1, "-1.5", False),)


def test_gbads_dialect():
    (example,) = gfile.parse(
        '/* v 9\n x */ XP # 7 //7\nv 1 "a \\"b\\" // c"\nv 2 \'it\\\'s\'\nd 2 1 5// note\n'
    )
    assert (example.name, example.graph) == ("7", Graph(('a "b" // c', "it's"), ((1, 0, "5", True),)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v 1 a\nv 3 b", "Line 2 .* expected vertex 2"),
        ("v 1 a\n\n% c\nd 1 2 x\n", "Line 4 .* declare vertex 2"),
        ("XP\nv 1 a\nXP\nd 1 1 x", "Line 4 .* declare vertex 1"),
        ("v 1 a\r\nXN\r\n", "Line 2 .* negative examples"),
        ('v 1 "open\nv 2 b"', "Line 1 .* expected v ID LABEL"),
        ("v 1 a\nv 2 two words", "Line 2 .* quotes"),
        ("v 1 a\nd 1 1\nv 2 b", "Line 2 .* expected d FROM TO LABEL"),
        ("XP # 1\n/* never\nclosed", "Line 2 .* never closed"),
        ("XP # 1\nv 1 a\nXP # 1", "Line 3 .* already an example 1"),
        ("v 1 a\nq 1 2", "Line 2 .* starts with XP"),
        ("v 1 " + "x" * 10_001, "Line 1 .* longer than"),
    ],
)
def test_an_error_in_a_g_file_names_its_line(text, message):
    with pytest.raises(UserError, match=message):
        gfile.parse(text)


def test_json_parts_are_examples_with_their_own_ids():
    first, second = jsonfile.parse(
        as_json(
            vertex("007", label="a"), vertex("x", b="2", a="1"), vertex(9, label="c"), edge(9, "007", "false")
        )
    )
    assert (first.ids, first.graph) == (("007", "9"), Graph(("a", "c"), ((1, 0, "to", False),)))
    assert (second.name, second.graph.labels) == ("2", ('{"a": "1", "b": "2"}',))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_json(vertex("1"), edge("1", "2")), "Line 3 .* declare vertex '2'"),
        (as_json(vertex("1"), vertex("1")), "Line 3 .* already a vertex"),
        (as_json(vertex("1"), edge("1", "1", "maybe")), "Line 3 .*directed"),
        (as_json(vertex("1"), {"node": {}}), "Line 3 .* expected"),
        (as_json(vertex("1", label="\ud800")), "Line 2 .* valid text"),
        (as_json(vertex("1"), vertex("2")).replace("},\n", "}\n"), "Line 3 .* not valid JSON"),
        (as_json(vertex("1"), vertex("2"))[:-9], "Line 3 .* not valid JSON"),
        ("[" * 100_000, "Line 1 .*Nested too deeply"),
    ],
    ids=range(8),
)
def test_an_error_in_json_names_its_line(text, message):
    with pytest.raises(UserError, match=message):
        jsonfile.parse(text)


@fuzz
@given(st.lists(st.text(), min_size=1, max_size=4), st.text(), st.booleans(), st.sampled_from(gfile.DIALECTS))
def test_any_label_survives_writing_and_reading(labels, edge_label, directed, dialect):
    examples = numbered([Graph(tuple(labels), ((0, len(labels) - 1, edge_label, directed),))] * 2)
    if dialect == "subdue" and set('"\r\n') & set("".join([*labels, edge_label])):
        with pytest.raises(UserError, match="cannot hold"):
            list(gfile.lines(examples, dialect))
    else:
        assert gfile.parse("".join(gfile.lines(examples, dialect))) == examples


VALID = {
    gfile.parse: "".join(gfile.lines(worked_example()[-2:])),
    jsonfile.parse: as_json(*(vertex(n, label="a") for n in "1234"), edge("1", "2"), edge("3", "4")),
}
PIECES = (
    st.sampled_from([*"\"'\\%#\n\r\0\x1c[]{},: 019-", "/*", "//", "XP", "v 1 ", "null", "1e999"]) | st.text()
)


@fuzz
@given(
    st.sampled_from(list(VALID)),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), PIECES), max_size=4),
)
def test_a_damaged_file_is_analysed_or_refused_by_line(parse, damage):
    text = VALID[parse]
    for at, cut, piece in damage:
        text = text[:at] + piece + text[at + cut :]
    try:
        examples = parse(text)
    except UserError as error:
        assert 1 <= int(str(error).split()[1]) <= text.count("\n") + text.count("\r") + 1
    else:
        assert analyse(examples).examples == len(examples)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", " \r\r").replace("v ", "V\t").encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_graph(saved, tmp_path):
    examples = numbered([sample.session("café > résumé")] * 2)
    (tmp_path / "export.txt").write_bytes(saved("".join(gfile.lines(examples))))
    assert files.read_examples(tmp_path / "export.txt") == examples


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"% only this", "no vertices"), (gzip.compress(b"v 1 a\n" * 99)[:-9], "cut short")],
)
def test_an_unusable_file_is_refused(content, message, tmp_path):
    (tmp_path / "a.g").write_bytes(content)
    with pytest.raises(UserError, match=message):
        files.read_examples(tmp_path / "a.g")


@pytest.mark.parametrize("parse", VALID)
def test_a_graph_past_the_limit_is_refused(parse, monkeypatch):
    monkeypatch.setattr(graph, "MAX_SIZE", 5)
    with pytest.raises(UserError, match="more than 5 vertices and edges"):
        parse(VALID[parse])


def test_the_sample_file_is_what_its_generator_writes():
    assert files.read_examples(sample.SAMPLE_GRAPH) == sample.activity()


def test_sessions_split_on_idleness_collapse_repeats_and_keep_details_private():
    table = pd.DataFrame(
        [
            ("007", "get", "10:01", "200", "1500"),
            ("null", "login", "10:05", "401", ""),
            ("007", "login", "10:00", "", ""),
            ("007", "get", "10:25", "200", "2500"),
            ("007", "put", "10:50", "200", ""),
            ("007", "put", "11:21", "200", ""),
        ],
        columns=["User", "Action", "Time", "Status", "Bytes"],
    )
    first, second, third = sessions(table.assign(Time="2024-03-01 " + table["Time"]), Columns())
    assert [first.name, second.name, third.name] == ["007/1", "null/1", "007/2"]
    assert first.graph.labels == ("login", "get", "put", "200", "200", "1,000 to 9,999")
    assert [edge[:3] for edge in first.graph.edges] == [
        (0, 1, "next"),
        (1, 2, "next"),
        (1, 3, "outcome"),
        (2, 4, "outcome"),
        (1, 5, "volume"),
    ]
    assert first.ids[:3] == ("3", "1", "5")
    assert third.time - first.time == 81 * 60


def test_a_session_holds_at_most_fifty_events():
    table = pd.DataFrame({"user": "a", "command": [f"c{i % 7}" for i in range(120)]})
    assert [len(example.graph.labels) for example in sessions(table, Columns())] == [50, 50, 20]


def test_each_role_has_its_own_normal():
    work = [("clerk", "edit")] * 20 + [("admin", "export")] * 20 + [("clerk", "export")]
    events = [(f"u{i}", role, a) for i, (role, step) in enumerate(work) for a in ("in", "find", step, "out")]
    table = pd.DataFrame(events, columns=["user", "job", "action"])
    assert analyse(sessions(table, Columns())).anomalies == []
    report = analyse(sessions(table, Columns(role="job")), Options(method="mdl"))
    assert [anomaly.example.name for anomaly in report.anomalies] == ["u40/1"]


def command(tmp_path, *arguments):
    main(["insider", "graph", *map(str, arguments), "--out", str(tmp_path / "out.csv")])
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("extra", [[], ["--partitions", "2"]])
def test_the_command_writes_the_ranked_table(extra, tmp_path, capsys):
    files.write_graph(worked_example(), tmp_path / "a.g", "subdue")
    assert command(tmp_path, tmp_path / "a.g", "--method", "mdl", *extra) == [
        {
            "rank": "1",
            "example": "21",
            "method": "mdl",
            "score": "1.0",
            "difference": "vertex export (#4) instead of edit",
        }
    ]
    assert "5 vertices, 4 edges, 21 instances" in capsys.readouterr().out


def test_the_command_reads_events_and_keeps_names_from_being_formulas(tmp_path):
    steps = {f"u{i}": "abcd" for i in range(9)} | {"=1+1": "abxd"}
    lines = [f"{user};{action}" for user, actions in steps.items() for action in actions]
    (tmp_path / "events.csv").write_text("\n".join(["Who;Command", *lines]))
    (row,) = command(tmp_path, tmp_path / "events.csv", "--user", "Who", "--save-graph", tmp_path / "saved.g")
    assert (row["example"], row["difference"]) == ("'=1+1/1", "vertex x (#39) instead of c")
    assert len(files.read_examples(tmp_path / "saved.g")) == 10


@pytest.mark.parametrize("name", ["session", "resource", "outcome", "volume", "role"])
def test_a_detail_column_that_does_not_exist_is_named(name):
    table = pd.DataFrame({"user": ["a", "b"], "action": ["in", "out"]})
    with pytest.raises(UserError, match=f"no column called gone.*--{name}"):
        sessions(table, Columns(**{name: "gone"}))


def test_verdicts_without_their_columns_are_refused(tmp_path):
    (tmp_path / "verdicts.csv").write_text("session,label\n1,yes\n2,no\n")
    with pytest.raises(UserError, match="example and label"):
        files.read_verdicts(tmp_path / "verdicts.csv")


def test_verdicts_choose_the_feedback_mode(tmp_path):
    (tmp_path / "verdicts.csv").write_text("Example,Label\n143,yes\n208,YES\n121,no\n122,no\n123,\n")
    assert files.read_verdicts(tmp_path / "verdicts.csv") == {
        "143": True,
        "208": True,
        "121": False,
        "122": False,
    }
    rows = command(tmp_path, sample.SAMPLE_GRAPH, "--verdicts", tmp_path / "verdicts.csv")
    assert {row["method"] for row in rows} == {"ensemble"}
    assert next(row["flagged"] for row in rows if row["example"] == "488").lower() == "true"


@pytest.mark.parametrize("arguments", [["missing.g"], [sample.SAMPLE_GRAPH, "--partitions", "-1"]])
def test_a_mistake_is_one_sentence_and_status_2(arguments, tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        command(tmp_path, *arguments)
    assert stop.value.code == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_graph_file_is_analysed_without_loading_pandas(tmp_path):
    arguments = ["insider", "graph", str(sample.SAMPLE_GRAPH), "--out", str(tmp_path / "out.csv")]
    code = f"import sys, fraudlab.cli; fraudlab.cli.main({arguments}); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("False\n")


def test_volumes_are_read_as_the_file_spells_its_numbers(tmp_path):
    (tmp_path / "a.csv").write_text(
        "user;action;status;bytes\nu;get;200.0;1.500\nu;put;200;2.000.000\nu;end;;20\n"
    )
    (example,) = files.read_examples(tmp_path / "a.csv")
    assert example.graph.labels[3:] == ("200", "200", "1,000 to 9,999", "1,000,000 to 9,999,999", "10 to 99")
