"""The whole default demo, and its pages in a real browser."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import (
    HOSTILE,
    SCRIPTS,
    Study,
    free_port,
    gender_labels,
    predictions_with_recall,
    run,
    server,
    started,
    wait_until,
    write,
)
from playwright.sync_api import expect, sync_playwright

# Loaded into every Python process of the demo. It records, and refuses, each connection that is not to loopback.
WATCHER = """
import os, sys

def watch(event, arguments):
    host = None
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    if host and host not in ("127.0.0.1", "::1", "localhost", os.uname().nodename):
        note(f"outside {host}")
        raise OSError("refused by the test")

def note(text):
    with open(os.environ["WATCHER_LOG"], "a") as log:
        print(text, file=log)

note("watching")
sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The default recipes and conditions, on fewer and shorter trainings, with a disparity planted."""
    folder = tmp_path_factory.mktemp("demo")
    write(folder / "watcher/sitecustomize.py", WATCHER)
    study = Study.new(folder / "study")
    study.set({f"recipes.{name}.epochs": 4 for name in ("cnn2", "cnn3", "cnn3_trial")})
    # The libraries keep quiet by themselves under CI and pytest, which would hide what they do for a user.
    hidden = [
        part
        for name in os.environ
        if name == "CI" or name.startswith(("PYTEST", "MLFLOW", "DVC", "GX"))
        for part in ("-u", name)
    ]
    command = ("faceparity", "demo", "--subjects", 30, "--frames", 1, "--degrade", "gender=female")
    study.output = study.run(
        "env", *hidden, *command, PYTHONPATH=str(folder / "watcher"), WATCHER_LOG=str(folder / "log")
    )
    study.connections = (folder / "log").read_text().splitlines()
    return study


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


def open_page(browser, address, width=1200):
    """The page, with its console errors and the requests that it tried to make beyond this machine."""
    page, errors, requests = browser.new_page(viewport={"width": width, "height": 1100}), [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.route(
        lambda url: not url.startswith(("file:", "http://127.0.0.1:")),
        lambda route: (requests.append(route.request.url), route.abort()),
    )
    page.goto(address)
    return page, errors, requests


def test_the_demo_opens_no_connection_beyond_loopback(demo):
    assert set(demo.connections) == {"watching"} and len(demo.connections) >= 12  # one for each process


def test_the_demo_catches_the_planted_disparity_and_says_what_to_do_next(demo):
    found = demo.result("cnn3_trial-visual-unmasked")["attributes"]["gender"]
    assert (found["verdict"], found["worst_group"]) == ("disparity", "female")
    assert "Rendered demo faces:" in demo.output and "Next: open reports/index.html" in demo.output
    assert "Warning" not in demo.output and "\x1b" not in demo.output


@pytest.mark.parametrize("width", [1200, 390])
def test_the_report_is_whole_offline_and_fits_the_screen(demo, browser, width):
    page, errors, requests = open_page(browser, (demo / "reports/index.html").as_uri(), width)
    assert (errors, requests) == ([], [])
    expect(page.locator("h1")).to_contain_text("disparity by")
    expect(page.locator("#verdicts tbody th")).to_have_count(12)
    expect(page.locator(".banner")).to_contain_text("Rendered demo faces")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 40
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_data_docs_make_no_request(demo, browser):
    page, _, requests = open_page(browser, (demo / "reports/validation/index.html").as_uri())
    expect(page.get_by_text("exactly one label row").first).to_be_visible()
    assert requests == []


def test_a_hostile_group_name_stays_text(browser, tmp_path):
    predictions_with_recall(np.r_[[0.4] * 9, [0.9] * 9]).to_csv(tmp_path / "predictions.csv")
    gender_labels(9, 9).replace({"female": HOSTILE, "male": "=$a^$|*b*"}).to_csv(tmp_path / "labels.csv")
    run(SCRIPTS / "faceparity", "audit", "predictions.csv", "--subjects", "labels.csv", "--out", "out", cwd=tmp_path)
    page, errors, requests = open_page(browser, (tmp_path / "out/index.html").as_uri())
    assert (errors, requests) == ([], [])
    expect(page.locator("#findings")).to_contain_text(f"40.0% for {HOSTILE}")
    assert page.evaluate("document.images[0].naturalWidth") > 0
    assert pd.read_csv(tmp_path / "out/tables/groups.csv")["Group"].tolist() == [HOSTILE, "'=$a^$|*b*"]
    assert r"=\$a^\$\|\*b\*" in (tmp_path / "out/tables/groups.md").read_text()


def assert_lists_the_twelve_runs(page, demo):
    assert len(demo.results()) == 12
    for name in demo.results():
        expect(page.get_by_role("link", name=name, exact=True).first).to_be_visible(timeout=60_000)


def test_bare_mlflow_ui_lists_the_twelve_runs(demo, browser):
    with server("mlflow", "ui", "--workers", 1, cwd=demo.root) as address:
        page, _, _ = open_page(browser, address, 1600)
        page.get_by_text("Model training", exact=True).click()
        page.get_by_role("link", name="faceparity", exact=True).click()
        assert_lists_the_twelve_runs(page, demo)


def test_our_ui_command_opens_on_the_runs_with_their_gaps(demo, browser, tmp_path):
    log = tmp_path / "log"
    with (
        log.open("w") as output,
        started("faceparity", "ui", "--port", free_port(), cwd=demo.root, output=output) as ui,
    ):
        wait_until(lambda: "Ctrl-C" in log.read_text(), ui)
        page, _, _ = open_page(browser, re.search(r"http://\S+", log.read_text())[0], 2400)
        assert_lists_the_twelve_runs(page, demo)
        expect(page.get_by_text("recall_gap.gender", exact=True)).to_be_visible()
