"""The command streams view, in a real browser."""

import pandas as pd
from command_streams import office, table
from dashboard import choose, loading_late, overflow, settle, tab
from playwright.sync_api import expect

from fraudlab.runtime.digest import digest

HOSTILE = "![x](http://127.0.0.1:9/x)<img src=x>"


def test_an_analyst_reads_a_masquerade_in_their_own_file(dashboard, page, tmp_path):
    dashboard.open(page, "insider")
    expect(page.get_by_text("Synthetic sample:")).to_be_visible()
    assert overflow(page) <= 12

    streams = office()
    streams[HOSTILE] = [action.replace("intruder", HOSTILE) for action in streams.pop("u0")]
    table(streams).to_csv(tmp_path / "mine.csv", index=False)
    pd.DataFrame({"user": "u1", "block": [50, 51], "label": [0, 1]}).to_csv(
        tmp_path / "labels.csv", index=False
    )
    page.get_by_role("button", name="Your files").click()
    page.locator("input[type=file]").nth(1).set_input_files(tmp_path / "labels.csv")
    expect(page.get_by_text("Labels to measure with: labels.csv")).to_be_visible()
    page.locator("input[type=file]").first.set_input_files(tmp_path / "mine.csv")
    expect(page.get_by_text("mine.csv: ")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text(f"{HOSTILE} has")).to_be_visible()
    expect(page.locator(".fl-commands")).to_contain_text(HOSTILE)
    assert page.locator('[data-testid="stMain"] img[src$="x"]').count() == 0

    settle(page)
    box = page.locator(".st-key-chart-user-scores").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 40, box["y"] + 120)
    page.mouse.click(box["x"] + box["width"] - 12, box["y"] + 150)
    expect(page.get_by_text("Block 59 is events 591 to 600")).to_be_visible()

    page.get_by_role("button", name="Clear as their own").click()
    settle(page)
    page.reload()  # the files and the verdict are in the project
    with page.expect_download() as download:
        page.get_by_role("button", name="Verdicts").click()
    assert pd.read_csv(download.value.path()).to_numpy().tolist() == [[HOSTILE, 59, 0]]

    choose(page, "Method", "AdaBoost, feedback")
    expect(page.get_by_text("takes the consensus vote")).to_be_visible()
    tab(page, "How many masquerades does it find?")
    expect(page.get_by_text("sees the labels in labels.csv")).to_be_visible()
    page.get_by_role("button", name="Test by injection").click()
    page.get_by_text("Inject masquerades").click()
    expect(page.get_by_text("No detector sees the labels, and")).to_be_visible()


def test_saved_choices_outlive_a_run_that_comes_before_their_controls_load(dashboard, page, tmp_path):
    table(office()).to_csv(events := tmp_path / "mine.csv", index=False)
    project = dashboard.open(page, "insider")
    chosen = {"events": [events], f"User-{digest(events)}": "user", "method": "feedback", "aim": 2.5}
    with dashboard.workspace():
        project.save_state("insider", chosen)
    with loading_late(page, "Selectbox", "NumberInput"):
        page.reload()
        page.get_by_role("tab", name="How many masquerades does it find?").click()
        expect(page.get_by_text("To find out, add labels")).to_be_visible()
    page.get_by_role("button", name="Your files").click()
    page.get_by_role("combobox", name="User column").wait_for()
    page.keyboard.press("Escape")
    tab(page, "Users")
    with dashboard.workspace():
        assert project.state("insider") == chosen
