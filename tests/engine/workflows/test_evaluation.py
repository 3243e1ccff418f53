from opentopos.engine.workflows.scorecard import evaluate, markdown_table
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, fenced


def test_the_table_and_its_headline_include_thinking(runs):
    runs.make(ScriptedModel(answers={"design": ["Let me see. " * 2500 + "\n" + fenced(CHEST)]}))
    table = evaluate([runs.root])
    (row,) = table["assets"]
    cost = f"${row['cost_cached'] + row['output_tokens'] * 10 / 1e6:.2f}"
    assert f"| {cost} |" in markdown_table(table) and f"list prices: {cost}" in markdown_table(table)
