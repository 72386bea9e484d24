"""Event files and `fraudlab insider commands`."""

import pandas as pd
import pytest

from fraudlab.cli import main
from fraudlab.errors import UserError
from fraudlab.insider.events import read_events
from fraudlab.insider.sequences import trial
from fraudlab.insider.sequences.injection import Injection
from fraudlab.insider.sequences.sample import SAMPLE_COMMANDS
from fraudlab.insider.sequences.streams import SHORTEST_TRAINING, Layout


def saved(tmp_path, text, name="events.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def score(out, *options, events=SAMPLE_COMMANDS):
    main(["insider", "commands", str(events), "--train", "500", "--block", "20", "--out", str(out), *options])
    return pd.read_csv(out)


def test_the_page_can_run_every_method_on_the_shortest_training(tmp_path):
    pd.read_csv(SAMPLE_COMMANDS).groupby("user").head(40).to_csv(tmp_path / "short.csv", index=False)
    short = trial.Trial(
        trial.EventFile(tmp_path / "short.csv"), Layout(SHORTEST_TRAINING, 4), injection=Injection(0.3)
    )
    assert trial.run(short, "lzw", 0.01).measure
    assert len(trial.compare(short, 0.01)) == 6


def test_users_and_commands_stay_text(tmp_path):
    events = read_events(saved(tmp_path, "User ID;Command\n007;null\n7;NA\nNA;007\n1e5;true\n1.10;\n"))
    assert events.to_numpy().tolist() == [
        ["007", "null"],
        ["7", "NA"],
        ["NA", "007"],
        ["1e5", "true"],
        ["1.10", ""],
    ]


@pytest.mark.parametrize(
    "times",
    [
        ["2026-01-02T10:00:00+02:00", "2026-01-02T07:59:00Z", "2026-01-02T08:00:00Z"],
        ["1767340800", "1767340740", "1767340800"],
        ["10", "9", "10"],
    ],
)
def test_events_run_in_time_order_and_ties_in_file_order(tmp_path, times):
    path = saved(
        tmp_path, "who,what,timestamp\n" + "".join(f"a,{c},{t}\n" for c, t in zip("xyz", times, strict=True))
    )
    assert read_events(path, "who", "what")["action"].tolist() == ["y", "x", "z"]
    assert read_events(path, "who", "what", time="")["action"].tolist() == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,thing\na,ls\n", "no column for the command: choose one of user, thing"),
        ("user,command\na,\nb,\n", "command column is empty"),
        ("user,command,time\n" + "a,ls,1.2\na,cd,0.1\n" * 4, "may hold durations"),
        ("user,command,time\na,ls,23:59:01\na,cd,00:00:02\n", "no readable time"),
        ("user,command\na,ls\n,cd\n", "Event 2 has no user"),
        ("user,command,time\na,ls,2026-01-01\na,cd,soon\n", "Event 2 has no readable time"),
    ],
)
def test_unusable_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_events(saved(tmp_path, text))


def test_labels_are_measured_and_change_no_score(tmp_path, capsys):
    plain = score(tmp_path / "plain.csv")
    assert list(plain) == ["user", "block", "score", "flagged"] and plain["block"].min() == 25
    plain.assign(label=plain["flagged"].astype(int)).to_csv(tmp_path / "labels.csv", index=False)
    assert plain.equals(score(tmp_path / "measured.csv", "--labels", str(tmp_path / "labels.csv")))
    assert ["AUC", "1.000"] in [line.split() for line in capsys.readouterr().out.splitlines()]


def test_labels_for_larger_blocks_give_no_figures(tmp_path, capsys):
    larger = score(tmp_path / "larger.csv", "--block", "50")
    larger.assign(label=larger["block"] % 2).to_csv(tmp_path / "labels.csv", index=False)
    capsys.readouterr()
    with pytest.raises(SystemExit, match="2"):
        score(tmp_path / "out.csv", "--labels", str(tmp_path / "labels.csv"))
    printed = capsys.readouterr()
    assert "fit blocks of 50 events" in printed.err and "AUC" not in printed.out


def test_injection_writes_its_labels(tmp_path, capsys):
    blocks = score(tmp_path / "out.csv", "--inject", "0.1", "--outsiders", "4")
    assert blocks["user"].nunique() == 10
    assert blocks.groupby("label")["score"].median().diff()[1] > 3
    assert "Hits at 1.3%" in capsys.readouterr().out


def test_the_input_is_never_overwritten(tmp_path, capsys):
    path = saved(tmp_path, SAMPLE_COMMANDS.read_text())
    with pytest.raises(SystemExit, match="2"):
        score(path, events=path)
    assert "one of the inputs" in capsys.readouterr().err and path.read_text() == SAMPLE_COMMANDS.read_text()


def test_spark_gives_the_local_result(tmp_path, spark_master):
    assert score(tmp_path / "local.csv").equals(score(tmp_path / "spark.csv", "--spark", spark_master))
