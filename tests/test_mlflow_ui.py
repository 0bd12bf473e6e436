"""`faceparity ui` in a real browser, 1,280 pixels wide."""

import shutil
import signal
import socket
import urllib.error
import urllib.request

import pytest
from helpers import free_port, started, wait_until
from playwright.sync_api import expect, sync_playwright

RUN = "net-visual-masked"
WIDTH = 1280
COLUMNS = ("accuracy", "verdict.age", "verdict.gender", "verdict.ethnicity")


@pytest.fixture
def ui(done, tmp_path):
    """The command's process, with its `port` and `address`."""
    log, port = tmp_path / "log", free_port()
    with log.open("w") as output, started("faceparity", "ui", "--port", port, cwd=done.root, output=output) as process:
        wait_until(lambda: "Ctrl-C" in log.read_text(), process)
        process.port, process.address = port, f"http://127.0.0.1:{port}/"
        assert log.read_text().startswith(f"The runs are at {process.address}\n")
        yield process


@pytest.fixture
def page(ui):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=quiet)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.route(lambda url: not url.startswith(ui.address), lambda route: route.abort())
        page.goto(ui.address)
        yield page


def shows(locator):
    expect(locator.first).to_be_visible(timeout=60_000)


def assert_columns_in_view(page):
    for name in COLUMNS:
        expect(page.get_by_text(name, exact=True)).to_be_in_viewport(ratio=1, timeout=60_000)
    expect(page.get_by_text("rendered demo faces").first).to_be_in_viewport()


def test_the_pages_answer_and_the_columns_survive_back_and_reload(page, done):
    assert_columns_in_view(page)
    page.get_by_role("link", name=RUN, exact=True).click()
    page.get_by_text("Show more").click()
    women = done.result(RUN)["attributes"]["gender"]["groups"]["female"]
    row = page.get_by_role("row").filter(has_text="female").first
    expect(row).to_be_visible()
    cells = row.get_by_role("cell").all_inner_texts()
    shown = [float(cells[place]) / 100 for place in (3, 4, 6)]
    assert shown == pytest.approx([women["precision"], women["recall"], women["f1"]], abs=0.001)

    page.go_back()
    assert_columns_in_view(page)
    page.reload()
    assert_columns_in_view(page)
    page.get_by_role("button", name="Views").click()
    page.get_by_text("Accuracy and verdicts").click()
    shows(page.get_by_text("You're viewing a shared view"))
    assert_columns_in_view(page)

    page.get_by_role("link", name="Models", exact=True).click()
    page.locator('a[href*="/models/m-"]', has_text=RUN).first.click()
    shows(page.get_by_text("mlflow models serve"))
    shows(page.get_by_role("link", name=f"faceparity-{RUN}"))

    runs = ",".join(f'"{found.info.run_id}"' for found in done.runs())
    page.goto(f'{page.url.partition("#")[0]}#/compare-runs?runs=[{runs}]&experiments=["1"]')
    shows(page.get_by_text("eod of a flawless recognizer"))
    names, values = page.locator(".ReactVirtualized__Grid").all()
    values.evaluate("grid => grid.scrollTop = 200")
    expect(names).to_have_js_property("scrollTop", 200)
    page.get_by_label("recall.svg").click()
    drawn = "[...document.images].filter(image => image.src.startsWith('blob:') && image.naturalWidth)"
    page.wait_for_function(f"new Set({drawn}.map(image => image.src)).size == 2")
    expect(page.get_by_label("recall.svg")).to_be_in_viewport(ratio=1)


def test_the_server_checks_hosts_keeps_its_port_and_stops_with_the_command(ui, done):
    assert urllib.request.urlopen(f"{ui.address}health").status == 200
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(ui.address, headers={"Host": "other.invalid"}))
    assert "is taken" in done.run("faceparity", "ui", "--port", ui.port, status=2)
    ui.send_signal(signal.SIGTERM)  # to it alone, and not its group
    ui.wait(30)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", ui.port))
