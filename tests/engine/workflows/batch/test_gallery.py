import csv
import shutil

import pytest
from opentopos.engine.workflows.batch.gallery import write_gallery
from opentopos.engine.workflows.batch.result_tables import Result, write_tables
from opentopos.tests.support.asking import picture
from opentopos.tests.support.batches import read_results

MARKUP = "</p><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> &amp; <b>椅子</b>"
RESULTS = [
    Result("lampé", "a brass lamp", "passed", True, 0.9, 0, 0.25, picture="lampé/v #1.png", report="lampé/report.html"),
    Result("odd", MARKUP, "failed", message=MARKUP),
    Result("sum", '=1+1, "two"\nlines'),
]


def test_the_gallery_shows_pictures_and_prompts_as_text_and_filters_in_a_browser(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    (tmp_path / "lampé").mkdir()
    picture(tmp_path / "lampé" / "v #1.png")
    (tmp_path / "lampé" / "report.html").write_text("<title>the report</title>", encoding="utf-8")
    write_gallery(tmp_path, RESULTS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page, complaints = browser.new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((tmp_path / "index.html").as_uri())
        assert page.locator(".prompt").all_text_contents() == [result.prompt for result in RESULTS]
        assert page.locator(".message").text_content() == MARKUP
        assert page.locator("img").count() == page.locator("script").count() == 1
        assert page.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 30
        assert page.locator("#summary").text_content().startswith("1 passed, 1 failed, 1 waiting · $0.25")
        page.select_option("#status", "failed")
        assert page.locator("article:visible h2").all_text_contents() == ["odd"]
        page.select_option("#status", "")
        page.fill("#words", "BRASS")
        assert page.locator("article:visible h2").all_text_contents() == ["lampé"]
        assert not complaints
        page.click("text=Report")
        page.wait_for_url("**/report.html")
        assert page.title() == "the report"


def test_the_tables_hold_prompts_as_text_and_never_as_formulas(tmp_path):
    write_tables(tmp_path, RESULTS)
    assert [row["prompt"] for row in read_results(tmp_path)] == [result.prompt for result in RESULTS]
    with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    assert [row["prompt"] for row in rows] == ["a brass lamp", MARKUP, '\'=1+1, "two"\nlines']
    assert (rows[0]["name"], rows[0]["score"], rows[1]["score"]) == ("lampé", "0.9", "")
