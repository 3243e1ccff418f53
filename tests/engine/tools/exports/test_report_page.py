from html.parser import HTMLParser

from opentopos.engine.substrate.files import write_file
from opentopos.engine.tools.exports.report_page import write_report_page


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + " "


def report(text="plain", **changes):
    criterion = {"name": "geometry_detail", "weight": 0.2, "score": 0.71, "floor": None, "feedback": text}
    return {
        **dict.fromkeys(("name", "prompt", "message", "backend", "model"), text),
        "passed": True,
        "model_calls": 7,
        "cost_usd": 0.42,
        "seconds": 94.2,
        "tokens": {"input": 12345, "output": 6, "cache_read": 0, "cache_write": 0},
        "verdict": {"score": 0.83, "criteria": [criterion], "fixes": [{"target": text, "instruction": text}]},
        "findings": [{"code": "overlap", "severity": "error", "parts": ["Lid"], "joint": None, "message": text}],
        "narrowed": {"hinge": 0.5},
        "parts": {"Lid": {"score": None, "first_try_ran": True, "first_try_box": None, "lines": 9}},
        "iterations": [{"number": 0, "missing_parts": 0, "errors": 1, "score": None}],
        "tasks": [{"id": "a", "kind": "tool", "status": "done", "seconds": 1, "cost_usd": None, "message": text}],
        "files": ["artifacts/object.glb"],
        "notes": [text],
        **changes,
    }


def test_the_page_shows_scores_findings_cost_and_the_pictures_that_exist(workspace):
    for name in ("view_000.png", "motion.gif"):
        write_file(workspace.artifact(name), b"")
    page = Page(write_report_page(workspace, report()))
    assert all(shown in page.text for shown in ("Passed", "0.83", "0.71", "overlap", "$0.42", "12,345", "1 min 34 s"))
    assert set(page.links) == {"artifacts/view_000.png", "artifacts/motion.gif", "./artifacts/object.glb"}


def test_text_stays_text_and_links_stay_local(workspace):
    text = '</title><script>alert("é")</script>&amp;'
    page = Page(write_report_page(workspace, report(text, files=["javascript:alert(1)"])))
    assert "script" not in page.tags
    assert page.text.count(text) == 12
    assert page.links == ["./javascript%3Aalert%281%29"]


def test_a_stopped_run_with_no_verdict_or_price_says_so(workspace):
    page = Page(write_report_page(workspace, report(passed=False, verdict=None, cost_usd=None, replay=True)))
    assert all(shown in page.text for shown in ("Not passed", "not judged", "unknown", "replay"))
