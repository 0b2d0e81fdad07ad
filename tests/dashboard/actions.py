"""What a user does on a page."""

import csv
import io
import re

from playwright.sync_api import expect

from tests.dashboard.exported import read_csv


def settle(page):
    """Wait until the page has drawn all that it asked for."""
    expect(page.locator("main:not([aria-busy], [inert])")).to_be_visible()
    page.wait_for_function("ipbp.drawn().then(() => true)")


def go(page, address):
    """Go on to an address as a link does, which saves loading the dashboard's scripts again."""
    script = """address => {
        const left = document.querySelector("main");
        ipbp.go(address);
        return left.dataset.visit;
    }"""
    page.locator("main").wait_for(state="attached")
    left = page.evaluate(script, address)
    page.locator(f'main:not([data-visit="{left}"])').wait_for(state="attached")


def click_point(page, graph, x, y):
    """One real click of the mouse, at the data point (x, y) of a chart. A category is given by its place."""
    expect(page.locator(f"#{graph} :is(.hm image, .point)").first).to_be_visible()
    settle(page)
    script = """([id, x, y]) => {
        const { xaxis, yaxis } = document.querySelector(`#${id} .js-plotly-plot`)._fullLayout;
        return { x: xaxis.c2p(x), y: yaxis.c2p(y) };
    }"""
    page.locator(f"#{graph} .nsewdrag").click(position=page.evaluate(script, [graph, x, y]))


def click_twice(page, button):
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 10, box["y"] + 10)
        page.wait_for_timeout(250)


def type_text(page, text, words):
    page.locator("#parse-text").fill(text)
    expect(page.locator(".tree .form")).to_have_text(words)


def choose(page, dropdown, option):
    """The dropdown is given by its id, or as a locator."""
    (page.locator(f"#{dropdown}") if isinstance(dropdown, str) else dropdown).click()
    page.get_by_role("option", name=option, exact=True).click()


def job_field(page, name):
    """The box or the menu of the job form that gives this option."""
    return page.locator(f'[data-field="{name}"] :is(button.dash-dropdown, .dash-input-container input)')


def set_slider(page, slider, value):
    box = page.locator(f"#{slider}")
    box.fill(str(value))
    box.press("Enter")


def plotted(page, graph, expression):
    return page.locator(f"#{graph} .js-plotly-plot").evaluate(f"({{ _fullData: data, layout }}) => {expression}")


def upload(page, button, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(path)


def saved(page, button):
    """The bytes of the file that a click downloads."""
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def exported_table(page, graph):
    return read_csv(saved(page, page.locator(f"#{graph} + .exports").get_by_text("CSV")))


def exported_settings(page, graph):
    """The settings that a chart's CSV names, beyond the three that say which chart it is."""
    content = saved(page, page.locator(f"#{graph} + .exports").get_by_text("CSV"))
    row = next(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    named = {name.removeprefix("setting: "): value for name, value in row.items() if name.startswith("setting: ")}
    return {name: value for name, value in named.items() if name not in ("chart", "page", "probe")}


def reload_at(page, *parts):
    """Reload once the address has caught up with the view."""
    for part in parts:
        expect(page).to_have_url(re.compile(f"[?&]{part}(&|$)"))
    page.reload()
