import itertools
import json
import shutil
import socket
import threading
import time
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect, sync_playwright
from support.shapes import shape
from support.taught import model_file, triangles

import lkcat
from lkcat.engine import Engine, EngineSettings
from lkcat.errors import SettingError, SetupError
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.sensors.frame import Frame
from lkcat.teaching.store import ModelStore
from lkcat.views.console import Console

TOKEN = "open sesame"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@pytest.fixture
def engine(tmp_path):
    return Engine(
        ModelStore(model_file(tmp_path)), EngineSettings().override({"attention": "centre", "teach.views": 5})
    )


@pytest.fixture
def console(engine):
    with Console(engine, port=0) as running:
        yield running


@pytest.fixture
def camera(engine):
    """The list of pictures that the engine is shown in turn."""
    pictures, stop = [shape("hexagon", 0)], threading.Event()

    def feed():
        for index in itertools.count():
            if stop.wait(0.05):
                return
            for picture in pictures[index % max(len(pictures), 1) :][:1]:
                engine.process(Frame(time.time_ns(), "camera", ArrayPixels(picture)))

    thread = threading.Thread(target=feed)
    thread.start()
    yield pictures
    stop.set()
    thread.join()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("install Chromium to test the console's page")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """A phone."""
    page, errors = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on(
        "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or errors.append(sent)
    )
    yield page
    page.close()
    assert not errors


def ask(console, path, body=None, **headers):
    connection = HTTPConnection(console.host, console.port, timeout=30)
    headers = {"Content-Type": "application/json", **{k.replace("_", "-"): v for k, v in headers.items()}}
    data = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, data, headers)
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_watch_ask_teach_and_undo(page, console, camera, engine):
    page.goto(console.url)
    expect(page.locator(".crop")).to_contain_text("hexagon")
    assert page.locator("#picture").evaluate("picture => picture.naturalWidth") == 128
    for query, answer in [("a triangle", "unknown category"), ("the hexagon, please", "found hexagon")]:
        page.fill("#query", query)
        press(page, "Fetch")
        expect(page.locator("#fetch-status")).to_contain_text(answer)

    name = "<b>Küche</b> ../x"
    camera[:] = triangles(1)
    expect(page.locator(".crop")).not_to_contain_text("hexagon")
    page.fill("#name", name)
    press(page, "Teach")
    expect(page.locator("#teach-status")).to_contain_text("of 5 views: turn the object")
    expect(page.locator("#progress")).to_be_visible()
    camera[:] = triangles(9)
    expect(page.locator("#teach-status")).to_contain_text(f"learned {name}")
    expect(page.locator(".crop")).to_contain_text(name)
    assert name in lkcat.load(engine.store.path).categories
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    press(page, f"Undo: teach {name}")
    expect(page.locator(".tile")).to_have_count(2)
    camera.clear()
    expect(page.locator("#link")).to_have_text("no camera")


def test_explain_correct_and_tidy_up(page, console, camera, engine):
    camera[:] = triangles(1)
    page.goto(console.url)
    page.click(".crop")
    press(page, "Why?")
    expect(page.locator("#explanation")).to_be_visible()
    page.fill("#truth", "triangle")
    press(page, "Correct")
    expect(page.locator(".tile", has_text="triangle")).to_contain_text("1 view")

    page.locator(".tile", has_text="square").click()
    page.get_by_label("Remove this view").first.click()
    expect(page.locator("#views img")).to_have_count(7)
    page.fill("#new-name", "hexagon")
    press(page, "Rename")
    expect(page.locator("#category .status")).to_contain_text("already has")
    page.fill("#new-name", "tile")
    press(page, "Rename")
    page.locator(".tile", has_text="hexagon").click()
    press(page, "Forget")
    expect(page.locator("#toast")).to_have_text("forgot hexagon")
    assert engine.model.categories == ("tile", "triangle")
    assert len(engine.model.views("tile")) == 7


def test_the_token_is_asked_for_once(page, engine):
    with Console(engine, port=0, token=TOKEN) as console:
        assert ask(console, "/api/model")[0] == 401
        assert ask(console, "/api/undo", {}, Authorization="Bearer wrong")[0] == 401
        assert ask(console, "/api/model", Authorization=f"Bearer {TOKEN}")[0] == 200
        page.goto(console.url)
        for typed in ("wrong", TOKEN):
            page.get_by_label("Token").fill(typed)
            press(page, "Open")
        expect(page.locator(".tile")).to_have_count(2)
        assert page.url == console.url


@pytest.mark.parametrize("token", ["", "short"])
def test_beyond_loopback_it_needs_a_token(engine, token):
    with pytest.raises(SettingError, match="token"):
        Console(engine, "0.0.0.0", token=token)


def test_a_port_that_is_taken_is_named(console, engine):
    with pytest.raises(SetupError, match=str(console.port)):
        Console(engine, port=console.port).start()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Content_Type": "text/plain"},
    ],
)
def test_another_site_s_page_is_refused(console, engine, headers):
    assert ask(console, "/api/forget", {"category": "hexagon"}, **headers)[0] in (403, 415)
    assert "hexagon" in engine.model.categories


def test_bad_requests_get_one_line(console):
    for path, body in [
        ("forget", "{"),
        ("forget", "[]"),
        ("forget", {"category": 7}),
        ("forget", {"category": "\ud800"}),
        ("teach", {"category": ""}),
        ("hold", {"frame": 5}),
        ("correct", {"held": 5, "category": "x"}),
        ("remove_view", {"id": "../x"}),
        ("undo", {}),
    ]:
        status, text = ask(console, f"/api/{path}", body)
        assert (status, text.count("\n")) == (400, 0)
    assert ask(console, "/api/fetch", {"query": "x" * 20_000})[0] == 413


def test_a_browser_that_never_reads_holds_up_neither_frames_nor_other_browsers(console, camera):
    with socket.create_connection((console.host, console.port)) as stalled:
        stalled.sendall(b"GET /api/live HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
        number = 0
        while number < 5:
            frame = json.loads(ask(console, f"/api/live?after={number}")[1])["frame"]
            number = frame["number"] if frame else number
        assert frame["crop"]["category"] == "hexagon"
