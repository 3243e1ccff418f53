"""index.html: a card for each asset. It opens from disk, and loads nothing from elsewhere."""

import base64
import hashlib
from collections import Counter
from html import escape
from pathlib import Path
from typing import get_args
from urllib.parse import quote

from ...substrate.files import write_file
from ...tools.exports.report_style import STYLE
from .result_tables import Result, Status

_TONES = {"passed": "good", "not passed": "warn", "failed": "bad", "stopped": "soft", "waiting": "soft"}
_CARD_STYLE = """
body { max-width: 1400px; }
nav { display: flex; flex-wrap: wrap; gap: 10px; margin: 18px 0; }
input, select { padding: 8px 12px; border: 1px solid var(--line); border-radius: 8px; background: var(--card);
  color: inherit; font: inherit; }
input { flex: 0 1 360px; min-width: 0; }
main { display: grid; gap: 16px; grid-template-columns: repeat(auto-fill, minmax(240px, 1fr)); }
article { display: flex; flex-direction: column; overflow: hidden; border: 1px solid var(--line); border-radius: 10px;
  background: var(--card); content-visibility: auto; contain-intrinsic-size: auto 400px; }
article[hidden] { display: none; }
article img, .blank { aspect-ratio: 1; border-radius: 0; background: var(--line); }
.blank { display: grid; place-items: center; }
article h2, article p { margin: 8px 14px 0; }
article h2 { overflow: hidden; font-size: 12px; font-weight: 500; white-space: nowrap; text-overflow: ellipsis; }
article .prompt, .message { max-height: 7.5em; overflow-y: auto; font-size: 15px; }
.message { font-size: 13px; }
article .facts { margin-top: auto; padding-top: 10px; font-size: 14px; }
article .links { min-height: 21px; margin: 2px 14px 12px; font-size: 14px; }
.links a { margin-right: 10px; }
"""
_SCRIPT = """
const words = document.getElementById("words"), chosen = document.getElementById("status");
function filter() {
  for (const card of document.querySelectorAll("article")) {
    const text = (card.querySelector("h2").textContent + " " + card.querySelector(".prompt").textContent).toLowerCase();
    card.hidden = !text.includes(words.value.toLowerCase()) || !["", card.dataset.status].includes(chosen.value);
  }
}
addEventListener("input", filter);
addEventListener("pageshow", filter);
"""


def tally(results: list[Result]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[status]} {status}" for status in get_args(Status) if counts[status])


def cost_text(results: list[Result]) -> str:
    known = [result.cost_usd for result in results if result.cost_usd is not None]
    if not any(known) and len(known) < len(results):
        return "price unknown"
    hedge = "at least " if len(known) < len(results) else "about " if any(r.cost_estimated for r in results) else ""
    return f"{hedge}${sum(known):.2f}"


def _card(result: Result) -> str:
    picture = '<div class="blank soft">No picture</div>'
    if result.picture:
        picture = f'<a href="{quote(result.report or result.picture)}">'
        picture += f'<img loading="lazy" src="{quote(result.picture)}" alt="{escape(result.name)}"></a>'
    facts = [f'<b class="{_TONES[result.status]}">{result.status.capitalize()}</b>']
    facts += [f"score {result.score:.2f}"] if result.score is not None else []
    facts += [cost_text([result])] if result.model_calls else []
    files = {"Report": result.report, "GLB": result.glb, "URDF": result.urdf}
    links = " ".join(f'<a href="{quote(path)}">{label}</a>' for label, path in files.items() if path)
    message = f'<p class="message soft">{escape(result.message)}</p>' if result.message and not result.passed else ""
    return (
        f'<article data-status="{result.status}">{picture}<h2 class="soft">{escape(result.name)}</h2>'
        f'<p class="prompt" dir="auto">{escape(result.caption)}</p>{message}'
        f'<p class="facts">{" · ".join(facts)}</p><p class="links">{links}</p></article>'
    )


def write_gallery(out: Path, results: list[Result]) -> None:
    script_hash = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src 'self' file:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    present = {result.status for result in results}
    options = "".join(f'<option value="{s}">{s.capitalize()}</option>' for s in get_args(Status) if s in present)
    cards = "\n".join(map(_card, results))
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(out.name)} · OpenTopos</title>
<style>{STYLE}{_CARD_STYLE}</style>
<h1>{escape(out.name)}</h1>
<p class="soft" id="summary">{tally(results)} · {cost_text(results)} · {(results[0] if results else Result).remark} ·
<a href="results.csv">CSV</a> · <a href="results.jsonl">JSON Lines</a></p>
<nav><input id="words" type="search" placeholder="Search" aria-label="Search">
<select id="status" aria-label="Status"><option value="">All</option>{options}</select></nav>
<main>
{cards}
</main>
<script>{_SCRIPT}</script>
</html>
"""
    write_file(out / "index.html", page.encode(errors="replace"))
