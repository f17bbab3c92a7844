"""Figures at a width: in a phone's browser, in a paper, and under Altair's own methods."""

import re
from pathlib import Path

import pytest

import warphouse
from support import opened, panels, write

PHONE = {"width": 390, "height": 800}
# For each text of each figure: its size on the screen, and whether it is cut short or lies outside its figure.
TEXTS = """() => [...document.querySelectorAll(".chart svg text")].flatMap((text) => {
    const [box, frame] = [text, text.closest(".chart")].map((each) => each.getBoundingClientRect());
    if (!box.width || text.getAttribute("opacity") === "0") return [];
    const size = parseFloat(text.getAttribute("font-size")) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
    const isOutside = box.left < frame.left - 1 || box.right > frame.right + 1;
    return [{ text: text.textContent, size, isOutside }];
})"""
# The centres of a figure's marks that have a tooltip, each with whether any such mark is on top there.
CENTRES = """(figure) => {
    const tells = (mark) => mark?.__data__?.tooltip !== undefined;
    const all = [...figure.querySelectorAll(".role-mark > *")].filter(tells);
    const points = all.filter((mark) => mark.closest(".mark-symbol"));
    const marks = points.length ? points : all.filter((mark) => mark.closest(".mark-rect")).slice(0, 1);
    return marks.filter((_, at) => at % Math.ceil(marks.length / 40) === 0).map((mark) => {
        mark.scrollIntoView({ block: "center" });
        const box = mark.getBoundingClientRect();
        const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
        const top = document.elementFromPoint(x, y);
        return { x, y, isOnTop: tells(top) && Boolean(!points.length || top.closest(".mark-symbol")) };
    });
}"""


@pytest.fixture(scope="module")
def report(samples_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    warphouse.connect(samples_file).report(base="before", output=path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_type_keeps_its_size_and_nothing_is_cut(browser, report, scheme):
    with opened(browser, report, color_scheme=scheme, viewport=PHONE) as page:
        texts = page.evaluate(TEXTS)
        assert page.evaluate("[...document.querySelectorAll('.chart')].every((c) => c.scrollWidth <= c.clientWidth)")
        # Black is what Vega gives a mark or a legend's symbol that nothing else colours.
        assert page.locator(".chart path[fill='black'], .chart path[fill='#000']").count() == 0
    assert len(texts) > 1000
    assert [each for each in texts if each["size"] < 10.5 or each["isOutside"]] == []
    assert [each for each in texts if re.search(r"\d…$", each["text"])] == []


@pytest.mark.slow
@pytest.mark.parametrize("width", [1400, 800])
def test_figures_fill_their_card(browser, report, width):
    with opened(browser, report, viewport={"width": width, "height": 800}) as page:
        shares = page.locator(".chart svg").evaluate_all(
            "all => all.map((svg) => svg.clientWidth / svg.closest('.chart').clientWidth)"
        )
    assert len(shares) > 20
    assert min(shares) > 0.93


@pytest.mark.slow
def test_a_legend_looks_clickable_just_where_it_hides_something(browser, samples):
    marks = "document.querySelectorAll('.mark-symbol.role-mark path').length"
    # The roofline has four kernels, in one precision.
    samples.plot("kernel-roofline", "after", output="figure.html")
    with opened(browser, "figure.html") as page:
        labels = page.locator(".role-legend-label text")
        assert labels.evaluate_all("all => all.map((label) => getComputedStyle(label).cursor === 'pointer')") == [
            *[True] * 4,
            False,
        ]
    # The lengths are a legend of dashes, and of another column than the series.
    samples.plot("fft-time", "after", x="batch", output="figure.html")
    with opened(browser, "figure.html") as page:
        before = page.evaluate(marks)
        page.locator(".role-legend-label text", has_text="4096").click()
        page.wait_for_function(f"{marks} === {before - 1}")


@pytest.mark.slow
def test_the_centre_of_a_point_gives_its_tooltip_in_every_figure(browser, report):
    with opened(browser, report) as page:
        figures = page.locator("figure").all()
        assert len(figures) > 20
        for figure in figures:
            name, centres = figure.locator(".chart").get_attribute("aria-label"), figure.evaluate(CENTRES)
            assert {centre["isOnTop"] for centre in centres} == {True}, name
            page.mouse.move(0, 0)
            page.mouse.move(centres[-1]["x"], centres[-1]["y"])
            assert re.search(r"\d", page.locator("#vg-tooltip-element.visible").inner_text()), name


@pytest.mark.slow
def test_a_page_of_one_figure_has_a_title_and_a_legend_and_follows_the_window(browser, samples):
    samples.plot("power-batch", "power", output="figure.html", title="<b>Mine</b>")
    with opened(browser, "figure.html") as page:
        assert page.title() == "<b>Mine</b>"
        points = "document.querySelectorAll('.mark-symbol.role-mark path').length"
        before = page.evaluate(points)
        page.locator(".role-legend-label text").first.click()
        page.wait_for_function(f"{points} < {before}")
        page.set_viewport_size(PHONE)
        page.wait_for_function("document.querySelector('svg').getAttribute('width') <= 390")
        assert min(each["size"] for each in page.evaluate(TEXTS)) >= 10.5


@pytest.mark.slow
def test_a_figure_for_a_paper_has_its_size_and_type_of_8_points(cli, samples):
    paper = ["plot", "power-batch", "power", "--theme", "paper", "--width", "3.3in", "--height", "7.62cm"]
    for suffix in ("pdf", "svg", "png"):
        cli(*paper, "--panel", "mfu", "--title", "", "-o", f"figure.{suffix}")
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", Path("figure.pdf").read_bytes())
    assert [float(side) for side in box.groups()] == pytest.approx([3.3 * 72, 3 * 72], abs=0.5)
    assert int.from_bytes(Path("figure.png").read_bytes()[16:20]) == pytest.approx(3.3 * 384, abs=2)
    drawing = Path("figure.svg").read_text(encoding="utf-8")
    assert {round(float(size) * 72 / 96, 1) for size in re.findall(r'font-size="([\d.]+)px"', drawing)} == {8}
    assert "Predictors by batch size" not in drawing
    assert "needs a height of at least" in cli.refused(*paper[:-1], "1.2in", "-o", "both.pdf")


@pytest.mark.slow
def test_a_long_name_is_shortened_for_a_phone_and_keeps_its_numbers(browser, house):
    name = "attention_forward/sequence_length:1048576/heads:128/batch:4096"
    for run, time in (("base", 1), ("new", 2)):
        house.ingest(write(f"{run}.csv", "subject,metric,value,unit", *[f"{name},time,{time},s"] * 3))
    house.plot("compare", "base", "new", output="figure.html")
    with opened(browser, "figure.html", viewport={"width": 320, "height": 600}) as page:
        texts = page.evaluate(TEXTS)
    assert not any(each["isOutside"] for each in texts)
    assert {"1048576", "128", "4096"} <= {number for each in texts for number in re.findall(r"\d+", each["text"])}


def test_panels_are_chosen_by_the_words_of_their_titles(cli, samples):
    chart = samples.plot("power-predictors", "power", panel=["l40 mfu", "MI210"])
    titles = [panel["title"]["text"] for panel in panels(chart.to_dict(validate=False))]
    assert titles == ["NVIDIA L40: MFU", "AMD MI210: MFU", "AMD MI210: GPU utilisation"]
    assert "The panels are MFU, GPU util" in cli.refused("plot", "power-batch", "power", "--panel", "x", "-o", "a.json")
    assert "such as 3.3in" in cli.refused("plot", "power-batch", "power", "--width", "3.3", "-o", "a.json")


@pytest.mark.parametrize(("figure", "run"), [("power-batch", "power"), ("scaling", "after")])
def test_altairs_methods_resize_and_restyle_a_chart(samples, figure, run):
    chart = samples.plot(figure, run)
    changed = chart.properties(width=210, height=120, title="Mine").configure_axis(labelFontSize=9).interactive()
    spec = changed.to_dict(validate=True)
    assert {(panel["width"], panel["height"]) for panel in panels(spec)} == {(210, 120)}
    assert (spec["title"], spec["config"]["axis"]["labelFontSize"]) == ("Mine", 9)
    assert chart.to_dict(validate=False)["config"]["axis"]["labelFontSize"] == 11
