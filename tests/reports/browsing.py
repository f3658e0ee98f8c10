"""Headless Chromium, for pages that the tests made."""

import os
import shutil

import pytest

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1280,1000",
)
_DRAWN = """return [...document.querySelectorAll(arguments[0])].filter(
    plot => plot.querySelector('.trace path.js-line, .trace path.point, .trace .point path')
).length"""

_COLLISIONS = """const found = [];
for (const figure of document.querySelectorAll('figure')) {
    const frame = figure.getBoundingClientRect();
    const texts = [...figure.querySelectorAll('figcaption, .main-svg text')]
        .map(node => ({node, text: node.textContent, box: node.getBoundingClientRect()}))
        .filter(one => one.text.trim() && one.box.width);
    const slanted = one => /rotate\\(30/.test(one.node.getAttribute('transform'));
    texts.forEach((a, index) => {
        const out = Math.max(frame.left - a.box.left, a.box.right - frame.right,
                             a.box.bottom - frame.bottom);
        if (out > 2) found.push([a.text, 'the edge']);
        for (const b of texts.slice(0, index)) {
            const across = Math.min(a.box.right, b.box.right) - Math.max(a.box.left, b.box.left);
            const down = Math.min(a.box.bottom, b.box.bottom) - Math.max(a.box.top, b.box.top);
            if (across > 2 && down > 3 && !(slanted(a) && slanted(b))) found.push([a.text, b.text]);
        }
    });
}
const page = document.documentElement;
return page.scrollWidth > page.clientWidth ? [...found, ['the page', 'the window']] : found"""
_FITTED = """return [...document.querySelectorAll('.figure')].every(
    place => Math.abs(place.querySelector('.main-svg').clientWidth - place.clientWidth) < 1
)"""


def start_browser(profile):
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        give_up = pytest.fail if os.environ.get("ESN_REQUIRE_SERVICES") == "1" else pytest.skip
        give_up("chromium and chromedriver are not on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # whom the sandbox refuses
    for flag in (*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def wait_for(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(browser, 60, poll_frequency=0.1).until(lambda _: condition())


def drawn(browser, selector=".js-plotly-plot"):
    """How many plots have a line, a marker or a bar."""
    return browser.execute_script(_DRAWN, selector)


def text_of(browser):
    return browser.execute_script("return document.body.innerText")


def console_errors(browser):
    """The errors since the last call."""
    return [entry["message"] for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def open_page(browser, path):
    """Open one of our files, check that all its figures are drawn, and return their number."""
    console_errors(browser)
    browser.get(path.resolve().as_uri())
    figures = len(browser.find_elements("css selector", ".figure"))
    wait_for(browser, lambda: drawn(browser, ".figure") == figures)
    assert console_errors(browser) == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    return figures


def set_width(browser, width):
    """Show pages this wide, which may be narrower than a window can be. 0 is the window's own."""
    metrics = {"width": width, "height": 0, "deviceScaleFactor": 0, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def collisions(browser):
    """The pairs of texts in figures that overprint each other, or an edge."""
    wait_for(browser, lambda: browser.execute_script(_FITTED))
    return browser.execute_script(_COLLISIONS)
