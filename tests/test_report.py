from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened(browser, path, **options):
    """The page with the network off. It must raise no error and ask for nothing."""
    with browser.new_context(offline=True, **options) as context:
        page, problems = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(Path(path).resolve().as_uri())
        page.wait_for_selector("html[data-drawn]", timeout=90_000)
        yield page
        assert problems == []


def test_the_report_draws_offline(browser, samples):
    samples.report("power", output="report.html")
    with opened(browser, "report.html") as page:
        assert page.locator("figure svg").count() == 5
