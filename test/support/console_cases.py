"""Ways in which a page could change the wrong thing, for any server of the console.

A `server` has `url`, the model's `path`, the `pictures` that its camera shows in turn, `stop` and `start`.
"""

import pytest
from playwright.sync_api import expect
from support.browser import press
from support.shapes import shape
from support.taught import triangles

import lkcat
from lkcat.model.history import History
from lkcat.teaching.store import ModelStore

PAUSES = pytest.mark.parametrize("pause", [60, 350])
"""Milliseconds between two taps."""


def categories(server):
    return lkcat.load(server.path).categories


def rename(server, old, new):
    ModelStore(server.path).change(f"rename {old}", lambda model: model.rename(old, new))


def visit(page, server):
    page.goto(server.url)
    expect(page.locator("#link")).to_have_text("live")


def tap_twice(page, button, pause):
    """On the same spot, whatever comes to lie there. Then it waits for anything that the second may start."""
    expect(button).to_be_enabled()
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for wait in (pause, 700):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(wait)


def hide(page, hidden=True):
    page.evaluate(
        "hidden => Object.defineProperty(document, 'hidden', { value: hidden, configurable: true })", hidden
    )
    if hidden:
        expect(page.locator("#link")).to_have_text("paused")


def hold_the_crop(page):
    page.locator(".crop").dispatch_event("click")
    expect(page.locator("#inspect")).to_be_visible()


class ConsoleCases:
    def test_undo_takes_back_only_the_step_that_it_shows(self, page, server):
        rename(server, "hexagon", "coin")
        visit(page, server)
        expect(page.locator("#undo")).to_have_text("Undo: rename hexagon")
        hide(page)
        rename(server, "square", "tile")
        press(page, "Undo: rename hexagon")
        expect(page.locator("#toast")).to_contain_text("changed meanwhile")
        assert categories(server) == ("coin", "tile")
        press(page, "Undo: rename square")
        press(page, "Redo: rename square")
        expect(page.locator("#toast")).to_have_text("redid: rename square")
        assert categories(server) == ("coin", "tile")

    def test_a_view_from_before_a_restart_is_not_taken_for_another(self, page, browser, server):
        visit(page, server)
        hold_the_crop(page)
        hide(page)
        server.stop()
        server.pictures = triangles(1)
        server.start()
        second = browser.new_page()
        visit(second, server)
        hold_the_crop(second)
        page.fill("#truth", "mug")
        press(page, "Correct")
        expect(page.locator("#trouble")).to_contain_text("restarted")
        expect(page.locator("#inspect")).to_be_hidden()
        second.close()
        assert categories(server) == ("hexagon", "square")

    def test_a_tab_that_was_hidden_during_a_restart_catches_up(self, page, server):
        visit(page, server)
        hide(page)
        server.stop()
        rename(server, "square", "tile")
        server.pictures = [shape("square", 0)]
        server.start()
        hide(page, False)
        expect(page.locator(".tile", has_text="tile")).to_be_visible()
        expect(page.locator(".crop")).to_contain_text("tile")

    @PAUSES
    def test_two_taps_start_or_cancel_a_goal_once(self, page, server, pause):
        visit(page, server)
        sent = []
        page.on(
            "request", lambda request: request.method == "POST" and sent.append(request.url.split("/")[-1])
        )
        page.fill("#query", "a square")
        tap_twice(page, page.get_by_role("button", name="Fetch"), pause)
        expect(page.locator("#fetch-status")).to_contain_text("looking for square")
        page.fill("#name", "nut")
        tap_twice(page, page.locator("#teach-start"), pause)
        expect(page.locator("#teach-status")).to_contain_text("of 5 views")
        page.fill("#name", "nut")
        tap_twice(page, page.locator("#teach-cancel"), pause)
        expect(page.locator("#teach-status")).to_contain_text("canceled")
        assert sent == ["fetch", "teach", "cancel"]

    @PAUSES
    def test_two_taps_undo_one_step_and_remove_one_view(self, page, server, pause):
        rename(server, "hexagon", "coin")
        rename(server, "square", "tile")
        visit(page, server)
        tap_twice(page, page.get_by_role("button", name="Undo: rename square"), pause)
        expect(page.locator("#undo")).to_have_text("Undo: rename hexagon")
        assert categories(server) == ("coin", "square")
        page.locator(".tile", has_text="square").click()
        page.wait_for_timeout(700)
        tap_twice(page, page.get_by_label("Remove this view").first, pause)
        expect(page.locator("#category .status")).to_have_text("removed the view")
        assert len(lkcat.load(server.path).views("square")) == 7

    def test_nothing_carries_over_to_the_next_teaching(self, page, server):
        visit(page, server)
        asked = []
        page.on(
            "request", lambda request: request.url.endswith("/teach") and asked.append(request.post_data_json)
        )

        def choose_the_object():
            page.locator("#in-view button").first.click()
            page.wait_for_timeout(700)
            press(page, "Teach from this object")

        choose_the_object()
        page.fill("#name", "my nut")
        page.check("#particular")
        page.fill("#kind", "hexagon")
        press(page, "Teach")
        page.click("#teach-cancel")
        page.fill("#name", "ball")
        press(page, "Teach")
        page.click("#teach-cancel")
        choose_the_object()
        press(page, "This is background")
        expect(page.locator("#teach-cancel")).to_be_enabled()
        choices = [
            (bool(one.get("track")), one.get("particular", False), one.get("kind", "")) for one in asked
        ]
        assert choices == [(True, True, "hexagon"), (False, False, ""), (False, False, "")]

    def test_a_correction_while_another_is_saving_is_saved_too(self, page, server):
        visit(page, server)
        with History(server.path).locked():
            for name, picture, seen in (
                ("nut", shape("hexagon", 50), "hexagon"),
                ("tile", shape("square", 50), "square"),
            ):
                server.pictures = [picture]
                expect(page.locator(".crop")).to_contain_text(seen)
                hold_the_crop(page)
                page.fill("#truth", name)
                press(page, "Correct")
                expect(page.locator("#inspect .status")).to_have_text("Working …")
                if name == "nut":
                    page.keyboard.press("Escape")
                    page.wait_for_timeout(700)
        expect(page.locator("#toast")).to_have_text("learned the view as tile")
        assert categories(server) == ("hexagon", "square", "nut", "tile")

    def test_the_words_for_no_category_are_refused_as_names(self, page, server):
        visit(page, server)
        page.fill("#name", "Background")
        press(page, "Teach")
        expect(page.locator("#toast")).to_contain_text("means no category")
        hold_the_crop(page)
        page.fill("#truth", "unknown")
        press(page, "Correct")
        expect(page.locator("#inspect .status")).to_contain_text("means no category")
        assert categories(server) == ("hexagon", "square")
