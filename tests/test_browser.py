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
from scores import named, pairs, people, predictions
from typer.testing import CliRunner

from faceparity import audit_pairs, audit_predictions
from faceparity.cli.app import app

ABBREVIATIONS = {
    "FMR": "false match rate",
    "FNMR": "false non-match rate",
    "EER": "equal error rate",
    "DET": "detection error trade-off",
    "FDR": "fairness discrepancy rate",
    "GARBE": "Gini aggregation rate for biometric equitability",
    "FPIR": "false positive identification rate",
    "FNIR": "false negative identification rate",
    "DPD": "demographic parity difference",
    "EOD": "equalized odds difference",
    "F1": "harmonic mean",
    "SD": "standard deviation",
    "t-SNE": "t-distributed stochastic neighbour embedding",
}
# The figures and tables that reach past the right edge. A table may scroll within its own box, except on paper.
CUT_OFF = """selector => [...document.querySelectorAll(selector)]
    .filter(each => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth + 1)
    .map(each => each.outerHTML.slice(0, 80))"""
FIGURES = "img, .chart, .chart .value, .heat, .grid"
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
    path = os.pathsep.join(filter(None, [str(folder / "watcher"), os.environ.get("PYTHONPATH")]))
    study.output = study.run("env", *hidden, *command, PYTHONPATH=path, WATCHER_LOG=str(folder / "log"))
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


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def assert_fits(page, width):
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(CUT_OFF, FIGURES) == []


@pytest.mark.parametrize("width", [1280, 390])
def test_the_report_is_whole_offline_and_fits_the_screen(demo, browser, width):
    page, errors, requests = open_page(browser, (demo / "reports/index.html").as_uri(), width)
    assert (errors, requests) == ([], [])
    expect(page.locator("h1")).to_contain_text("disparity by")
    expect(page.locator("#verdicts tbody th")).to_have_count(12)
    expect(page.locator(".banner")).to_contain_text("Rendered demo faces")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 40
    assert_fits(page, width)
    # No figure is shrunk so far that its text cannot be read.
    assert page.evaluate("Math.min(...[...document.images].map(image => image.width / image.naturalWidth))") > 0.9


def test_the_first_screen_names_the_worst_group_the_plant_and_what_a_mask_costs(demo, browser):
    page, _, _ = open_page(browser, (demo / "reports/index.html").as_uri(), 1280)
    result = demo.result("cnn3_trial-visual-unmasked")
    women = result["attributes"]["gender"]["groups"]["female"]["subjects"]
    expect(page.locator("#worst")).to_contain_text(f"The worst group is female (gender), with {women} people.")
    expect(page.locator("#worst .chart")).to_be_in_viewport(ratio=1)
    planted = "A disparity was planted on purpose: the demo degrades the images of female (gender)."
    expect(page.locator(".banner")).to_contain_text(planted)
    assert planted in demo.output

    bare, masked = (
        f"{result['transfer'][f'visual-{mask}']['overall']['recall']:.1%}" for mask in ("unmasked", "masked")
    )
    retrained = demo.result("cnn3_trial-visual-masked")["overall"]["recall"]
    expect(page.locator("#mask-cost")).to_contain_text(
        f"Trained on bare faces, cnn3_trial's recall goes from {bare} to {masked}"
    )
    expect(page.locator("#mask-cost")).to_contain_text(f"retrained on masked faces, gets {retrained:.1%}")
    expect(page.locator("#compare ~ h3").first).to_have_text("cnn3-visual-unmasked against cnn2-visual-unmasked")


@pytest.mark.parametrize("width", [1280, 390])
def test_navigation_and_a_tables_labels_stay_in_view(demo, browser, width):
    page, _, _ = open_page(browser, (demo / "reports/index.html").as_uri(), width)
    unfold(page)
    table = page.locator("#table-table2")
    table.evaluate("table => { table.parentNode.scrollIntoView(); table.parentNode.scrollTo(1e5, 1e5) }")
    last = table.locator("tbody tr").last
    for part in (page.locator("nav"), table.locator("thead th").last, last.locator("th"), last.locator("td").last):
        expect(part).to_be_in_viewport(ratio=0.9)
    expect(last.locator("th")).to_contain_text("cnn3 · exact age")
    for address in page.locator("nav a").evaluate_all("links => links.map(link => link.getAttribute('href'))"):
        assert page.locator(address).count() == 1 if address.startswith("#") else (demo / "reports" / address).exists()


def test_every_table_prints_whole(demo, browser):
    page, _, _ = open_page(browser, (demo / "reports/index.html").as_uri(), 700)  # A4, less its margins
    page.emulate_media(media="print")
    shown = page.locator("table.numbers").evaluate_all(
        "all => all.filter(each => each.checkVisibility()).map(each => each.id)"
    )
    assert sorted(shown) == sorted(f"table-{path.stem}" for path in (demo / "reports/tables").glob("*.csv"))
    assert page.evaluate(CUT_OFF, f"{FIGURES}, table") == []
    assert page.locator(".scroll").evaluate_all("all => all.every(each => each.scrollHeight <= each.clientHeight + 1)")


def test_each_abbreviation_is_spelt_out_where_it_first_appears(demo, browser):
    text = open_page(browser, (demo / "reports/index.html").as_uri())[0].locator("body").text_content()
    for short, long in ABBREVIATIONS.items():
        if first := re.search(rf"\b{short}\b", text):
            assert long in text[first.start() - len(long) - 2 : first.start()], short


@pytest.mark.parametrize(
    ("women", "men", "headline", "worst", "step"),
    [
        (0.85, 0.99, "A disparity by gender was found.", "That is a disparity", "mend their cause"),
        (0.99, 0.99, "Every difference between groups is shown to be within tolerance.", "within tolerance", "Nothing"),
        (0.1, 0.1, "The recognizer does not work: its recall is", "neither", "Mend the recognizer first"),
    ],
    ids=["disparity", "pass", "does-not-work"],
)
def test_an_audits_page_leads_with_its_answers(browser, tmp_path, women, men, headline, worst, step):
    table = predictions(np.repeat([women, men], 200))
    audit = audit_predictions(table, people(female=200, male=200))
    page, errors, requests = open_page(browser, audit.save(tmp_path / "audit.html").as_uri(), 390)
    assert (errors, requests, [path.name for path in tmp_path.iterdir()]) == ([], [], ["audit.html"])
    accuracy = (table["subject"] == table["predicted"]).mean()
    for part, words in {
        "h1": headline,
        "#how-good": f"{100 * accuracy:.1f}"[:3],
        "#worst": worst,
        "#steps": step,
    }.items():
        expect(page.locator(part)).to_contain_text(words)
    assert_fits(page, 390)

    page.set_content(f"<p id=cell>Out[1]</p>{audit._repr_html_()}")
    expect(page.locator("#worst .chart")).to_be_visible()
    assert page.locator("#cell").evaluate("cell => getComputedStyle(cell).color") == "rgb(0, 0, 0)"


def test_a_comparison_shows_each_recognizer_and_the_paired_difference(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pairs(100)
    named(table).to_csv("old.csv", index=False)
    named(table.assign(score=table["score"] - 4 * (table["a"] == table["b"]) * (table["a"] < 50))).to_csv(
        "new.csv", index=False
    )
    people(female=50, male=50).to_csv("labels.csv", index=False)
    command = ["audit", "old.csv", "new.csv", "--subjects", "labels.csv", "--fmr", "0.01", "--out", "out"]
    CliRunner().invoke(app, command, catch_exceptions=False)
    page, errors, _ = open_page(browser, (tmp_path / "out/index.html").as_uri(), 390)
    expect(page.locator("h1")).to_contain_text("in 1 of 2 recognizers")
    expect(page.locator("#verdicts tbody th")).to_have_text(["old", "new"])
    expect(page.locator("#better")).to_contain_text("same 100 people, against old, new has more false non-matches")
    expect(page.locator("#compare ~ .cards .chart").first.locator(".band")).to_have_count(2)  # everybody, and women
    assert_fits(page, 390)
    assert errors == []


def test_long_and_non_latin_names_fit_the_page_and_draw_in_pdfs(browser, tmp_path):
    start = "Black, Black British, Caribbean or African background"
    names = [f"{start}: Caribbean", f"{start}: other", "x" * 70, "东亚人", "दक्षिण एशियाई", "한국인"]
    labels = people(everybody=60).assign(gender=np.repeat(names, 10))
    address = audit_pairs(named(pairs(60, impostor=300)), labels, fmr=0.01).save(tmp_path).as_uri()
    page, errors, _ = open_page(browser, address, 390)
    assert sorted(page.locator("#worst .name bdi").all_text_contents()) == sorted(names) and errors == []
    assert_fits(page, 390)
    assert page.locator("#worst .track").first.bounding_box()["width"] > 100

    loaded = page.evaluate(
        "document.fonts.ready.then(fonts => [...fonts].map(font => font.load()))"
        ".then(all => Promise.all(all)).then(all => all.length)"
    )
    assert loaded == 2
    fonts = b" ".join(re.findall(rb"/FontName /(\S+)", (tmp_path / "figures/det-audit.pdf").read_bytes()))
    assert b"NotoSansCJK" in fonts and b"NotoSansDevanagari" in fonts and b"LastResort" not in fonts


def test_the_validation_page_counts_groups_and_its_data_docs_make_no_request(demo, browser):
    page, errors, requests = open_page(browser, (demo / "reports/validation/index.html").as_uri())
    expect(page).to_have_title("Validation: The labels pass every check")
    women = (demo / "data/subjects.csv").read_text().count("female")
    expect(page.locator("tr", has_text="female").locator("td")).to_have_text([str(women), f"{women * 72:,}"])
    page.get_by_role("link", name="Data Docs").click()
    expect(page.get_by_text("exactly one label row").first).to_be_visible()
    assert errors == requests == []


def test_a_failed_validation_names_the_fault_and_still_shows_the_groups(study, browser):
    study.run("faceparity", "demo", "--subjects", 6, "--frames", 1, "--degrade", "none", "--no-run")
    study.relabel(["1", "2"], "gender", "")
    study.relabel(["3", "4", "5"], "ethnicity", HOSTILE)
    study.run("faceparity", "validate", status=2)
    page, errors, requests = open_page(browser, (study / "reports/validation/index.html").as_uri(), 390)
    assert (errors, requests) == ([], []) and page.title().startswith("Validation: The labels fail 1 of")
    expect(page.locator("tr", has=page.locator(".failed"))).to_contain_text("Fill it in for 1, 2")
    expect(page.locator("caption", has_text="gender")).to_contain_text("66.7% of subjects are labelled")
    expect(page.locator("tr", has_text=HOSTILE).locator("td").first).to_have_text("3")
    assert_fits(page, 390)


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
