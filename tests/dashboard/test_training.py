"""The Training page and its figures."""

import io
import re
import shutil

import numpy as np
import pandas
import pytest
from playwright.sync_api import expect

from ipbp_dashboard.pages.training import figures as training
from tests.dashboard.actions import choose, click_point, plotted, reload_at, saved
from tests.dashboard.exported import cells, table
from tests.dashboard.visits import visiting
from tests.servers import as_json, serving


def downloaded(page, chart):
    button = page.locator(".chart", has=page.locator(f"#{chart}")).get_by_role("button", name="CSV")
    return pandas.read_csv(io.BytesIO(saved(page, button)))


def drawn_with(page, chart, **settings):
    script = """([id, wanted]) => {
        const settings = document.querySelector(`#${id} .js-plotly-plot`)?.layout?.meta?.settings;
        return Object.entries(wanted).every(([name, value]) => settings?.[name] === String(value));
    }"""
    page.wait_for_function(script, arg=[chart, settings])


def test_steps_have_their_places_on_both_axes_and_text_stays_text(swept):
    sweep = as_json(swept)
    for row in sweep["rows"]:
        row["pairs"][0]["name"] = "<b>x</b>"
    linear = training.pairs_by_step(sweep, log=False)
    assert (linear.data[0].x, linear.data[0].name) == ((0, 20, 100), "&lt;b&gt;x&lt;/b&gt;")
    log = training.accuracy_by_step(sweep, "las", "original", log=True)
    assert log.data[0].x == log.layout.xaxis.tickvals == pytest.approx(np.log10([1, 21, 101]))
    assert log.layout.xaxis.ticktext == ("0", "20", "100")
    assert [trace.name for trace in log.data] == ["Probe", "Position only", "Untrained model"]


def test_every_charts_csv_has_the_sweeps_numbers(swept):
    sweep = as_json(swept)
    scores = table(training.accuracy_by_step(sweep, "las", "original", log=True), "series", "step", "las")
    assert scores[:3] == [("probe", row.step, row.las) for row in swept.rows]
    pairs = table(training.pairs_by_step(sweep, log=True), "step", "accuracy")
    assert pairs == [(row.step, row.pairs[0].accuracy) for row in swept.rows]

    courses = [x for x in sweep["courses"] if (x["measure"], x["orientation"]) == ("binary", "original")]
    labels = [each["label"] for each in courses]
    best = table(training.best_by_step(sweep, courses, labels[0], log=False), "label", "bits")
    assert best == [(each["label"], bits) for each in courses for bits in each["bits"]]
    head = as_json(swept.head(1, 2))
    course = table(training.head_by_step(sweep, head, courses[:1], labels[0], log=False), "step", "bits")
    assert course == list(zip(head["steps"], head["values"][head["labels"].index(labels[0])], strict=True))
    mi = as_json(swept.mutual_information(20))
    drawn = table(training.heatmap_at_step(sweep, mi, courses, labels[0], 0, 0), "label", "layer", "head", "value")
    assert drawn == cells(labels, [mi["values"][mi["labels"].index(label)] for label in labels])


def test_the_page_draws_and_exports_what_the_sweep_holds(browser, swept, home, tmp_path):
    shutil.copytree(home / "sweeps", tmp_path / "sweeps")
    with serving(tmp_path, preload=False) as server, visiting(browser, server.address) as page:
        page.goto("/training?step=7")
        expect(page.locator("#address-remarks")).to_contain_text("no step “7”")
        expect(page.locator(".verdict")).to_have_text(swept.summary)
        drawn_with(page, "training-heatmap", step=100)
        scale = plotted(page, "training-heatmap", "data[0].zmax")

        accuracy = downloaded(page, "training-accuracy").set_index("series")
        assert accuracy.uas["probe"].tolist() == [row.visible.uas for row in swept.rows]
        assert accuracy.low["random-weights"].tolist() == [
            row.visible.controls["random-weights"].uas_interval[0] for row in swept.rows
        ]
        assert set(accuracy["setting: sweep"]) == {"run"}
        assert "setting: probe" not in accuracy
        assert downloaded(page, "training-pairs").accuracy.tolist() == [row.pairs[0].accuracy for row in swept.rows]

        page.get_by_role("slider", name="Step").press("ArrowLeft")
        drawn_with(page, "training-heatmap", step=20)
        assert plotted(page, "training-heatmap", "data[0].zmax") == scale
        click_point(page, "training-heatmap", 6, 1)
        label = swept.common_labels[1]
        drawn_with(page, "training-course", layer=1, head=2, label=label)
        page.get_by_role("radio", name="look-alikes").click()
        expect(page.locator("#training-hidden")).to_contain_text(f"no value for {label}")  # it has no look-alikes
        matched = next(each for each in swept.courses if each.measure == "matched")
        choose(page, "training-label", matched.label)
        drawn_with(page, "training-best", measure="matched")
        bars = plotted(page, "training-best", "[...data.find(x => x.error_y?.visible).error_y.array]")
        assert bars == list(matched.errors)
        choose(page, "training-label", label)
        page.get_by_role("radio", name="Beyond position").click()
        page.get_by_role("radio", name="All", exact=True).click()
        reload_at(page, "step=20", "layer=1", "head=2", "measure=beyond-position", "labels=all")

        choice = {"measure": "beyond-position", "orientation": "visible"}
        for chart in ("training-heatmap", "training-course", "training-best"):
            drawn_with(page, chart, label=label, **choice)
        expected = np.ravel(swept.mutual_information(20, **choice).values)
        np.testing.assert_allclose(downloaded(page, "training-heatmap").value, expected)
        np.testing.assert_allclose(
            downloaded(page, "training-course").bits, np.ravel(swept.head(1, 2, **choice).values)
        )
        courses = [x for x in swept.courses if (x.measure, x.orientation) == tuple(choice.values())]
        best = downloaded(page, "training-best")
        np.testing.assert_allclose(best.bits, np.ravel([each.bits for each in courses]))
        np.testing.assert_equal(best.half_step[::3].to_numpy(), np.array([x.half_step for x in courses], float))

        choose(page, "training-sweep", "distilgpt2-shuffled-words")
        expect(page.locator(".provenance")).to_contain_text("5 checkpoints")
        expect(page.get_by_role("button", name=re.compile("^Delete"))).to_have_count(0)
        page.go_back()
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete run").click()
        expect(page).not_to_have_url(re.compile("sweep=run"))
        assert not (tmp_path / "sweeps" / "run").exists()
