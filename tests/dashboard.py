"""A real server and a real browser, for tests and benchmarks."""

import http.client
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

from fraudlab.runtime.paths import APP_ROOT, SAMPLE_CLIENTS

expect.set_options(timeout=120_000)
# The page still looks at rest between asking a busy server for a new run and hearing that it has begun.
NOTE_REQUESTS = """{
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (data) {
    window.askedAt = performance.now();
    this.addEventListener('message', () => window.askedAt = null, {once: true});
    send.call(this, data);
  };
}"""
# Resolves after six checks in a row find the script at rest. A busy browser delays the checks too.
QUIET = """async () => {
  for (let calm = 0; calm < 6; ) {
    await new Promise(done => setTimeout(done, 100));
    const app = document.querySelector('[data-testid="stApp"]');
    const unanswered = window.askedAt && performance.now() - window.askedAt < 20000;
    calm = app?.dataset.testScriptState == 'notRunning' && !unanswered ? calm + 1 : 0;
  }
}"""
# Spinners and fades keep a browser with no GPU busy. The verdict buttons' animation stops double clicks.
HOLD_STILL = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`:not([class*="st-key-mark-"]), ::before, ::after {
    animation-duration: 0s !important; transition: none !important; caret-color: transparent !important }`);
  document.adoptedStyleSheets = [sheet];
}"""
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-quic"]


class Server:
    """`fraudlab app` on a free port, with a workspace of its own."""

    def __init__(self, home, *arguments, command=None):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url, self.home = f"http://127.0.0.1:{self.port}", home
        self.command = command or [sys.executable, "-m", "fraudlab", "app", *map(str, arguments)]

    def start(self):
        settings = {
            "FRAUDLAB_HOME": self.home,
            "STREAMLIT_SERVER_HEADLESS": "true",
            "STREAMLIT_SERVER_PORT": self.port,
        }
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        self.process = subprocess.Popen(self.command, env=environment, stdout=subprocess.DEVNULL)
        for _ in range(2400):
            assert self.process.poll() is None, "the server stopped"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.05)
        raise TimeoutError("the server did not start")

    def workspace(self):
        """While this lasts, the library works in the server's workspace."""
        return mock.patch.dict(os.environ, FRAUDLAB_HOME=str(self.home))

    def open(self, page, name, table=SAMPLE_CLIENTS, settings=None):
        """Show the page `name` in a new project, so that tests can share the server. Gives the project."""
        from fraudlab import Settings  # only now, since conftest.py must first set the number of threads
        from fraudlab.workspace import opening, projects, views

        with self.workspace():
            project = projects.create(Path(table).stem)
            view = opening.open_table(table, project, **vars(settings or Settings()))
            views.save(key := views.new_name(), view)
        page.goto(f"{self.url}/{name}?view={key}")
        settle(page)
        return project

    def answers(self, host):
        """Whether our own server opens a session for a request that names it `host`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        connection.request(
            "GET", "/_stcore/stream", headers={**upgrade, "Sec-WebSocket-Key": "A" * 22 + "==", "Host": host}
        )
        with closing(connection):
            return connection.getresponse().status == 101

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


@contextmanager
def chromium():
    """The system's Chromium, or Playwright's own where there is none."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=FLAGS)


def new_page(browser, **options):
    """A 1440 x 900 tab. A request for any other machine is blocked, and listed in `page.outside`."""
    page = browser.new_context(viewport={"width": 1440, "height": 900}, **options).new_page()
    page.set_default_timeout(60_000)
    page.add_init_script(NOTE_REQUESTS)
    page.outside = []

    def block(route):
        page.outside.append(route.request.url)
        route.abort()

    page.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), block)
    return page


def settle(page):
    """Wait until the page has been drawn and no work is left."""
    page.locator("h1").first.wait_for()
    page.wait_for_function(f"({QUIET})().then(() => true)", timeout=600_000)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)


@contextmanager
def loading_late(page, *kinds):
    """Hold back the scripts of these kinds of widget, as a busy browser does, until the block ends."""
    held, scripts = [], re.compile(rf"/({'|'.join(kinds)})\.[\w-]+\.js")
    page.route(scripts, lambda route: held.append(route))
    yield
    assert held
    for route in held:
        route.continue_()
    page.unroute(scripts)


def visit(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_url(f"**/{name.lower().replace(' ', '_')}*")
    settle(page)


def slide(page, label, key, times=1):
    """Move a slider with the keyboard. Each press finds it anew, since a late refit can replace it."""
    for _ in range(times):
        page.get_by_role("group", name=label, exact=True).get_by_role("slider").press(key)
    page.wait_for_timeout(300)
    settle(page)


def click_cell(page, x, y, table=0):
    """Click a table at this offset. Its canvas takes a click only once it has seen the pointer."""
    table = page.get_by_test_id("stDataFrame").nth(table)
    table.locator("canvas").first.wait_for(state="attached")
    table.hover(position={"x": x, "y": y})
    page.wait_for_timeout(500)
    table.click(position={"x": x, "y": y}, delay=100)


def press(page, name, role="button", within=None):
    (within or page).get_by_role(role, name=name).first.click()
    settle(page)


def tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    settle(page)


def download(page, name, within=None):
    """The downloaded file, under its own name."""
    with page.expect_download() as started:
        (within or page).get_by_role("button", name=name).first.click()
    file = started.value.path()
    return file.rename(file.with_name(f"{file.name}-{started.value.suggested_filename}"))


def overflow(page):
    """By how many pixels the page is wider or taller than the window."""
    return page.get_by_test_id("stMain").evaluate(
        "main => Math.max(main.scrollWidth - main.clientWidth, main.scrollHeight - main.clientHeight)"
    )


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.scroll_into_view_if_needed()
    settle(page)  # a scroll or a run that is under way would close the list
    box.click()
    page.get_by_role("option", name=option).first.click()
    settle(page)


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def dashboard(tmp_path_factory):
    """One server for every test that does not restart it; see `Server.open`.

    It is started the plain way, so that its own settings are what is tested.
    """
    command = [sys.executable, "-m", "streamlit", "run", APP_ROOT / "app.py"]
    with Server(tmp_path_factory.mktemp("dashboard"), command=command) as server:
        yield server


@pytest.fixture
def page(browser):
    opened = new_page(browser)
    opened.set_viewport_size({"width": 1280, "height": 720})
    opened.add_init_script(HOLD_STILL)
    yield opened
    assert not opened.outside
    opened.context.close()
