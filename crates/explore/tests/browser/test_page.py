"""The page as people use it."""

import csv
import math
import re
from urllib.parse import urlparse
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect


def settle(page):
    expect(page.locator("section[aria-busy=false]")).to_have_count(2)


def visit(page, query=""):
    page.goto(f"/?{query}")
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def box(page, name):
    return page.locator(f"[data-name={name}] [type=text]")


def figure(page, section):
    return page.locator(f"#{section} figure svg")


def download(page, section, extension):
    with page.expect_download() as started:
        page.locator(f"#{section} [data-download={extension}]").click()
    assert started.value.suggested_filename == f"{section}.{extension}"
    return started.value.path().read_text(encoding="utf-8")


def numbers(page, section):
    return list(csv.DictReader(download(page, section, "csv").splitlines()))


def test_a_slider_moves_the_filters_and_the_button_matches_them(page):
    visit(page)
    page.locator("#lambda").fill("-3")
    expect(figure(page, "filters")).to_contain_text("λ = 0.001")
    expect(page.locator("#filters .notes")).to_contain_text("Ridge's half-point is the lower")
    press(page, "Match the half-points")
    expect(box(page, "time")).to_have_value("693.147")
    expect(page.locator("#filters .notes")).to_contain_text("still differ by up to 0.138")


def test_the_address_restores_everything(page):
    visit(page)
    page.locator("#time").fill("1")
    page.locator("#alpha").fill("2")
    press(page, "Pin")
    page.locator("#alpha-prime").fill("3.5")
    expect(page).to_have_url(re.compile("[?&]alpha-prime=3.5"))
    settle(page)
    before = page.locator("main").inner_html()
    visit(page, urlparse(page.url).query)
    assert page.locator("main").inner_html() == before
    expect(page.locator("#alpha-prime")).to_have_value("3.5")
    expect(figure(page, "curves")).to_contain_text("pinned: α = 2, α′ = 2")
    press(page, "Unpin")
    expect(figure(page, "curves")).not_to_contain_text("pinned")


def test_each_preset_shows_its_case(page):
    visit(page)
    cases = {
        "t = 1/λ": "0.204",
        "Stopped early": "Ridge's half-point is the lower",
        "Heavy tail": "k^−1.1",
        "Matched": "The half-points match",
        "No noise": "σ² = 0\n",
        "Saturation": "Ridge saturates",
        "A logarithm": "A logarithm appears",
        "Flow beats ridge": "pulls away",
        "Noisy": "one slope",
    }
    assert page.locator("[data-preset]").count() == len(cases)
    for name, text in cases.items():
        press(page, name)
        settle(page)
        assert text in "".join(page.locator(".bench").all_text_contents()), name
        expect(page.get_by_role("button", name=name, pressed=True)).to_be_visible()


def test_the_known_values_agree(page):
    visit(page)
    expect(page.locator("#references td:last-child")).to_have_text(["yes"] * 5)


def test_downloads_hold_what_is_shown(page):
    visit(page, "lambda=0.1&time=3&alpha=2")
    for row in numbers(page, "filters"):
        assert float(row["flow"]) == pytest.approx(-math.expm1(-3 * float(row["eigenvalue"])))
    assert {row["alpha"] for row in numbers(page, "curves")} == {"2"}
    for section, text in [("filters", "λ = 0.1"), ("curves", "α = 2,")]:
        assert text in "".join(ElementTree.fromstring(download(page, section, "svg")).itertext())


def test_simulated_points_arrive_one_by_one(page):
    visit(page)
    page.evaluate("""() => {
        window.markers = new Set();
        const figure = document.querySelector("#curves figure");
        const count = () => markers.add(figure.querySelectorAll("circle").length);
        new MutationObserver(count).observe(figure, { childList: true });
    }""")
    press(page, "Run the Monte Carlo")
    expect(page.locator("#progress")).to_have_text("Simulated 6 of 6 sizes.")
    assert page.evaluate("markers.size") == 6
    # Turning a phone must not lose them.
    page.set_viewport_size({"width": 400, "height": 800})
    expect(figure(page, "filters")).to_have_attribute("width", "376")
    settle(page)
    assert sum(row["ridge_std_error"] != "" for row in numbers(page, "curves")) == 6


def test_a_moved_slider_cancels_the_simulation(page):
    visit(page)
    # The slider moves as the first point is drawn, however fast the machine is.
    page.evaluate("""() => {
        new MutationObserver((_, observer) => {
            observer.disconnect();
            const slider = document.querySelector("#alpha");
            slider.value = 2;
            slider.dispatchEvent(new Event("input"));
        }).observe(document.querySelector("#curves figure"), { childList: true });
    }""")
    with page.expect_event("requestfailed", lambda request: "simulation" in request.url):
        press(page, "Run the Monte Carlo")
    expect(page.locator("#progress")).to_have_text("The Monte Carlo was cancelled.")
    expect(figure(page, "curves")).to_contain_text("α = 2,")
    expect(figure(page, "curves")).not_to_contain_text("simulated")


def hold_next_curve(page):
    """Moves α to 2, and returns the request for that curve, which has not been let through."""
    held = []
    page.route("**/api/curves?*", lambda route: held.append(route), times=1)
    page.locator("#alpha").fill("2")
    while not held:
        page.wait_for_timeout(10)
    return held[0]


def test_a_slow_answer_is_followed_by_the_last_move(page):
    visit(page)
    late = hold_next_curve(page)
    page.locator("#alpha").fill("2.5")
    page.locator("#alpha").fill("3")
    late.continue_()
    settle(page)
    assert "α = 3," in figure(page, "curves").text_content()


def test_a_late_answer_does_not_replace_a_newer_one(page):
    visit(page)
    late = hold_next_curve(page)
    press(page, "Run the Monte Carlo")
    expect(page.locator("#progress")).to_have_text("Simulated 6 of 6 sizes.")
    late.continue_()
    settle(page)
    assert "simulated" in figure(page, "curves").text_content()
    expect(page.locator(".stale")).to_have_count(0)


def test_a_bad_setting_is_named_as_text_and_can_be_mended(page):
    visit(page, "alpha=<i>steep</i>")
    refusal = page.locator("#curves .refusal")
    expect(refusal).to_have_text('α (alpha) must be a number from 1.1 to 3, not "<i>steep</i>"')
    expect(page.locator("#curves [data-download=csv]")).to_be_disabled()
    box(page, "alpha").fill("1.234")
    page.keyboard.press("Enter")
    expect(figure(page, "curves")).to_contain_text("α = 1.234,")
    expect(refusal).to_be_empty()


def test_the_keyboard_reaches_and_works_every_control(page):
    visit(page)
    for control in page.locator("a, input, button:enabled").all():
        page.keyboard.press("Tab")
        expect(control).to_be_focused()
    page.get_by_role("slider", name="noise variance").press("Home")
    expect(box(page, "noise")).to_have_value("0")
    page.keyboard.press("ArrowRight")
    expect(figure(page, "curves")).to_contain_text("σ² = 0.0001")
    page.keyboard.press("End")
    expect(figure(page, "curves")).to_contain_text("σ² = 10")
    page.locator("#pin").press("Enter")
    expect(figure(page, "curves")).to_contain_text("pinned")


@pytest.mark.parametrize("width", [340, 390, 900])
def test_a_narrow_screen_needs_no_sideways_scrolling_and_keeps_its_text_size(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(page, "pinned-alpha=1.55&pinned-alpha-prime=2.5&pinned-noise=0.00126")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for section in ["filters", "curves"]:
        frame = figure(page, section).bounding_box()
        assert frame["width"] >= 0.95 * int(figure(page, section).get_attribute("width"))
        edges = (
            figure(page, section)
            .locator("text")
            .evaluate_all("texts => texts.map((text) => text.getBoundingClientRect().right)")
        )
        assert max(edges) <= frame["x"] + frame["width"]


def test_the_page_says_when_the_server_has_gone_and_recovers(page, server):
    visit(page)
    expect(page.locator("#gone")).to_be_hidden()
    server.stop()
    expect(page.locator("#gone")).to_be_visible()
    page.locator("#alpha").fill("2")
    expect(page.locator("#curves")).to_have_class("stale")
    server.start(urlparse(server.address).port)
    expect(page.locator("#gone")).to_be_hidden()
    expect(figure(page, "curves")).to_contain_text("α = 2,")
