"""Past the first result, in a real browser: a restart, a second table, next week's export, a moved file."""

import numpy as np
import pandas as pd
from dashboard import Server, choose, click_cell, download, expect, loading_late, settle, tab, visit
from review_tables import QUICK, clients


def open_file(page, path):
    page.get_by_label("Or a file on this machine").fill(str(path))
    page.get_by_label("Or a file on this machine").press("Enter")
    settle(page)


def test_work_outlives_a_restart_another_table_and_next_weeks_export(page, tmp_path):
    frame = clients(rows=10_500).drop(columns=["name", "description"])
    frame.to_csv(first := tmp_path / "apps.csv", index=False)
    (settings := tmp_path / "settings.toml").write_text(QUICK.replace(members=()).to_toml())
    project, card = page.locator(".st-key-project"), page.locator(".st-key-fill-client b").first
    with Server(tmp_path / "home", first, "--settings", settings, "--ignore", "users") as server:
        page.goto(f"{server.url}/review")
        expect(card).to_be_visible()
        settle(page)
        click_cell(page, 40, 15)  # sorts by id
        for line in (0, 1):
            click_cell(page, 40, 45 + 30 * line)
            settle(page)
            listed = sorted(pd.read_csv(download(page, "Download CSV"))["client_id"])
            expect(card).to_have_text(f"Client {listed[line]}")
        judged = card.inner_text().removeprefix("Client ")
        page.get_by_role("button", name="Legitimate").dblclick(delay=120)
        settle(page)
        expect(page.get_by_text("1 verdict;")).to_be_visible()

        visit(page, "Data")
        (tmp_path / "login.csv").write_text("<!DOCTYPE html><html><body>Sign in, please</body></html>")
        open_file(page, tmp_path / "login.csv")
        expect(page.get_by_test_id("stAlertContentError")).to_contain_text("web page")
        expect(page.get_by_text("apps.csv has 10,500 clients")).to_be_visible()

        shop = pd.DataFrame({"spend": np.arange(60.0) % 7, "label": ["x", "y"] * 30})
        shop.to_csv(tmp_path / "shop.csv", index=False)
        open_file(page, tmp_path / "shop.csv")
        choose(page, "Value that means fraud", "x")
        expect(page.get_by_text("shop.csv has 60 clients; 50.0%")).to_be_visible()
        expect(project).to_contain_text("shop")

        frame.loc[frame["client_id"] == judged, "deleted"] = 1
        frame[::-1].to_csv(later := tmp_path / "week2.csv", index=False)
        open_file(page, later)
        expect(project).to_contain_text("apps")
        expect(page.get_by_text("A later label overrules 1 more")).to_be_visible()

        page.goto("about:blank")
        server.kill()
        moved = later.rename(tmp_path / "moved.csv")
        server.command = server.command[:4]  # with no table
        server.start()
        page.goto(f"{server.url}/data")
        expect(page.get_by_text("is no longer in").first).to_be_visible()
        page.get_by_label("Where is it now?").last.fill(str(moved))
        page.get_by_role("button", name="Use this file").last.click()
        expect(page.get_by_text("moved.csv has 10,500 clients")).to_be_visible()
        expect(page.get_by_text("A later label overrules 1 more")).to_be_visible()
        expect(page.locator(".fl-figures div", has_text="Behaviour columns")).to_contain_text("3")


def test_settings_outlive_a_run_that_comes_before_their_controls_load(dashboard, page, tmp_path):
    clients().to_csv(table := tmp_path / "apps.csv", index=False)
    settings = QUICK.replace(members=(), rule="mcc")
    project = dashboard.open(page, "classifier", table, settings)
    with loading_late(page, "Selectbox", "Slider", "ButtonGroup"):
        page.reload()
        page.get_by_role("tab", name="Scores").click()
        expect(page.get_by_text("the rest are clear cases")).to_be_visible()
    settle(page)
    tab(page, "ROC curve")
    with dashboard.workspace():
        assert project.tables()[0].settings == settings
