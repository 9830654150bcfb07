import contextlib
import itertools
import json
import shutil
import socket
import threading
import time
from http.client import HTTPConnection
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.browser import press
from support.console_cases import ConsoleCases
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


@pytest.fixture
def engine(tmp_path):
    settings = EngineSettings().override({"attention": "centre", "teach.views": 5})
    with contextlib.closing(Engine(ModelStore(model_file(tmp_path)), settings)) as running:
        yield running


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


def ask(console, path, body=None, **headers):
    connection = HTTPConnection(console.host, console.port, timeout=30)
    headers = {"Content-Type": "application/json", **{k.replace("_", "-"): v for k, v in headers.items()}}
    data = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, data, headers)
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer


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
    made_from = {key: json.loads(ask(console, "/api/model")[1])[key] for key in ("session", "state")}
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
        ("forget", {"category": "square", "state": ""}),
        ("forget", "[" * 10_000),
    ]:
        status, text = ask(console, f"/api/{path}", made_from | body if isinstance(body, dict) else body)
        assert (status, text.count("\n")) == (400, 0)
    assert ask(console, "/api/fetch", {"query": "x" * 20_000})[0] == 413


def test_a_browser_that_never_reads_holds_up_neither_frames_nor_other_browsers(console, camera):
    with socket.create_connection((console.host, console.port)) as stalled:
        stalled.sendall(b"GET /api/live HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
        number, session = 0, json.loads(ask(console, "/api/model")[1])["session"]
        while number < 5:
            frame = json.loads(ask(console, f"/api/live?after={number}&session={session}")[1])["frame"]
            number = frame["number"] if frame else number
        assert frame["crop"]["category"] == "hexagon"


@pytest.mark.parametrize("stale", ["session", "state"])
@pytest.mark.parametrize("path", ["teach", "forget", "rename", "remove_view", "undo", "redo"])
def test_a_stale_request_is_refused(console, engine, path, stale):
    now = json.loads(ask(console, "/api/model")[1])
    body = {"category": "square", "old": "square", "new": "tile", "id": now["categories"][0]["views"][0]}
    assert (
        ask(console, f"/api/{path}", {**body, "session": now["session"], "state": now["state"], stale: "x"})[
            0
        ]
        == 409
    )
    assert (engine.store.snapshot.state, engine.running) == (now["state"], [])


class Server:
    """A console with an engine and a camera of its own."""

    def __init__(self, path):
        self.path, self.pictures, self._port = path, [shape("hexagon", 0)], 0
        self.start()

    def start(self):
        self._engine = Engine(
            ModelStore(self.path), EngineSettings().override({"teach.views": 5, "teach.timeout": 60})
        )
        self._console, self._stopped = Console(self._engine, port=self._port), threading.Event()
        self._console.start()
        self._port, self.url = self._console.port, self._console.url
        self._camera = threading.Thread(target=self._feed)
        self._camera.start()

    def stop(self):
        self._stopped.set()
        self._camera.join()
        self._console.stop()
        self._engine.close()

    def _feed(self):
        for index in itertools.count():
            if self._stopped.wait(0.07):
                return
            pictures = self.pictures
            self._engine.process(
                Frame(time.time_ns(), "camera", ArrayPixels(pictures[index % len(pictures)]))
            )


class TestThePage(ConsoleCases):
    @pytest.fixture
    def server(self, tmp_path):
        yield (server := Server(model_file(tmp_path)))
        server.stop()


def test_the_map_is_shown_and_answers_questions(page, engine, tmp_path):
    with contextlib.closing(
        Engine(ModelStore(engine.store.path), EngineSettings(map_file=str(tmp_path / "m")))
    ) as own:
        shutil.copy(Path(__file__).parents[1] / "scene/map-1.json", tmp_path / "m")
        own.keep_map()
        with Console(own, port=0) as console:
            page.goto(console.url)
            expect(page.locator(".remembered .name")).to_have_text(
                ["red cup", "green bottle", "blue box", "red cup"]
            )
            expect(page.locator("#plan .spot")).to_have_count(4)
            assert page.locator(".remembered img").first.evaluate("image => image.naturalWidth") == 64
            for text, answer in (
                ("something green", "remembers one bottle"),
                ("<b>not</b>", "cannot honour"),
            ):
                page.fill("#map-query", text)
                page.press("#map-query", "Enter")
                expect(page.locator("#map-status")).to_contain_text(answer)
            expect(page.locator("#map-view")).to_be_hidden()
