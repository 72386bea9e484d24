import hashlib
import re
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix
from small_study import QUICK, clients, saved_study

from fraudlab import Settings, Study
from fraudlab.cli import main
from fraudlab.evaluation import comparison
from fraudlab.metrics import Confusion
from fraudlab.report import decision, document, evidence, words
from fraudlab.report.document import Options, render

BEHAVIOUR = {"vectors": None, "space": "behaviour", "features": "behaviour"}


class Page(HTMLParser):
    """A report's visible text, its tags and its attributes."""

    def __init__(self, html):
        super().__init__()
        self.parts, self.tags, self.attributes = [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.lasttag != "style":
            self.parts.append(data)

    @property
    def links(self):
        return [value for name, value in self.attributes if name in ("href", "xlink:href", "src")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return saved_study(tmp_path_factory.mktemp("report"), miss_cost=250, alarm_cost=7, review_minutes=2)


def test_the_decision_quotes_the_test_figures_and_the_costs(study):
    tn, fp, fn, tp = confusion_matrix(
        study.table.labels[study.test], study.decision.flagged[study.test]
    ).ravel()
    low, high = binomtest(tp, tp + fn).proportion_ci(method="wilson")
    text, scale = Page(render(study)).text, 10_000 / study.test.sum()
    assert fp + fn > 0
    share = f"{words.percent(tp / (tp + fn))} (95% interval {words.span(low, high)})"
    assert f"It catches {tp} of {tp + fn} frauds: {share}" in text
    assert f"It flags {fp} of {fp + tn} legitimate clients" in text
    assert f"reviewing {tp + fp} flags takes {2 * (tp + fp)} minutes" in text
    assert (
        f"errors then cost {(250 * fn + 7 * fp) * scale:,.0f}, against {250 * (tp + fn) * scale:,.0f}" in text
    )
    headings = [
        "What we catch",
        "Where is the fraud?",
        "Which campaigns",
        "better together?",
        "Will it hold up?",
        "reproduced?",
    ]
    assert sorted(headings, key=text.index) == headings


def test_precision_is_restated_at_the_real_fraud_rate(study):
    rare = study.replace(fraud_rate=0.01, rule="fixed", threshold=0.05)
    c = decision.opening(rare).counts
    expected = 0.01 * c.recall / (0.01 * c.recall + 0.99 * c.false_alarm_rate)
    assert (
        f"At our real fraud rate of 1%, {words.percent(expected)} would be right" in Page(render(rare)).text
    )
    methods = evidence.grid(comparison.method_table(rare))
    assert methods.rows[-1][methods.header.index("Real precision")] == f"{expected:.1%}"
    low, high = decision.restated_bounds(Confusion(tp=50, fp=0, fn=0, tn=100), 0.01)
    assert low < 0.25  # a hundred clean clients do not prove that a rare fraud's flags are all right
    assert high == pytest.approx(1)


def test_the_file_stands_alone(study):
    html = render(study)
    page = Page(html)
    assert page.tags.count("svg") == 3
    assert not {"script", "link", "iframe", "object"} & set(page.tags)
    assert all(link.startswith("data:") for link in page.links)
    assert not re.search(r"url\((?!#)|@import", html)
    assert "default-src 'none'" in html


def test_no_client_is_quoted_unless_asked(home, tmp_path):
    frame, _ = clients()
    frame.loc[1, "client_id"] = frame.loc[0, "client_id"]  # the warning about this quotes the id
    study = saved_study(tmp_path, frame)
    private = {*frame["client_id"], *frame["description"], *frame["owner"], *frame["description"].str[-12:]}
    html, asked = (unquote(render(study, Options(include_clients=ask))).lower() for ask in (False, True))
    assert [value for value in private if value.lower() in html] == []
    assert str(tmp_path) not in html
    assert "followers" in html  # a word that a whole ring shares still names it
    assert "get free followers right now" in asked
    assert sum(value in asked for value in frame["client_id"]) > 3


def test_its_settings_and_digest_reproduce_it(study, tmp_path, monkeypatch, capsys):
    tuned = study.replace(method="or", purity=0.7, seed=3)
    page = Page(render(tuned))
    (toml,) = (unquote(link.partition(",")[2]) for link in page.links if "toml" in link[:30])
    (tmp_path / "s.toml").write_text(toml)
    monkeypatch.chdir(study.source.parent)
    main(["report", "clients.csv", "--settings", str(tmp_path / "s.toml"), "--out", str(tmp_path / "r.html")])
    assert Page((tmp_path / "r.html").read_text()).text == page.text
    assert hashlib.sha256(study.source.read_bytes()).hexdigest() in page.text
    assert "Wrote" in capsys.readouterr().out


@pytest.mark.parametrize("out", ["report.pdf", "missing/report.html"])
def test_a_bad_destination_is_refused_before_any_work(tmp_path, capsys, out):
    with pytest.raises(SystemExit, match="2"):
        main(["report", "no-such-table.csv", "--out", str(tmp_path / out)])
    assert re.search("with .html|does not exist", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("dropped", "settings", "said"),
    [
        (["deleted"], {}, "There is no detector to decide on yet."),
        (["description", "created_at", "client_id"], {"vectors": None}, "Will it hold up?"),
        ([], {"split": "none"}, "these figures are out of fold"),
        ([], {"rule": "budget", "budget": 0}, "flags none of these clients"),
        ([], {"eps": 1e-9, "method": "and"}, "client is noise"),
    ],
)
def test_thin_tables_and_odd_settings_still_get_a_report(tmp_path, dropped, settings, said):
    study = saved_study(tmp_path, clients()[0].drop(columns=dropped), **settings)
    text = Page(render(study, Options(include_clients=True))).text
    assert said in text
    assert not re.search(r"\b(nan|None|inf)\b", text)


def test_test_clients_without_fraud_are_not_called_a_result():
    frame, _ = clients()
    held_out = (frame["deleted"] == 0).fillna(False) & (frame.index < 100)
    text = Page(render(Study(frame, Settings(**QUICK, **BEHAVIOUR), split=held_out))).text
    assert "No fraud is among the test clients" in text


def test_the_refits_are_added_on_request(study, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "fraudlab.evaluation.comparison.SPACES", {"Behaviour": {"space": "behaviour", "projection": "none"}}
    )
    document.write(study, tmp_path / "full.html", full=True)
    text = Page((tmp_path / "full.html").read_text()).text
    later = study.replace(split="time").results()["recommended"]
    assert re.search(rf"Later clients \d+ \d+ {later['precision']:.1%} {later['recall']:.1%}", text)
    assert f"tested on later clients, it catches {words.percent(later['recall'])} of fraud" in text
    assert "Which classifier, on which features?" in text
    assert "Later clients" not in Page(render(study)).text


def test_slices_count_the_right_clients(study):
    frame, found = study.table.frame, evidence.slices(study).set_index("Tested on")
    unseen = study.test & ~frame["description"].isin(frame["description"][study.train]).to_numpy()
    row = found.loc["With text unseen in training"]
    assert (row["Clients"], row["Fraud"]) == (unseen.sum(), (study.table.labels[unseen] == 1).sum())
    assert found.loc["Outside every known campaign", "Clients"] == (~study.cluster_flags[study.test]).sum()


def test_size_does_not_grow_with_the_table_or_its_text():
    rng, rows = np.random.default_rng(0), 12_000
    frame = pd.DataFrame(rng.random((rows, 2)), columns=["a" * 3000, "b"]).assign(
        fraud=rng.random(rows) < 0.3
    )
    frame["about"] = np.where(frame["fraud"] ^ (rng.random(rows) < 0.1), "so long " * 100, "short text here")
    study = Study(frame, Settings(**QUICK, **BEHAVIOUR, text=("about",), eps=0.01))
    assert len(render(study, Options(include_clients=True)).encode()) < 600_000


@pytest.mark.parametrize(
    ("share", "spelled"), [(0, "0%"), (0.0002, "0.020%"), (0.105, "10.5%"), (0.9999, "99.990%"), (1, "100%")]
)
def test_a_share_is_never_rounded_to_none_or_all(share, spelled):
    assert words.percent(share) == spelled
