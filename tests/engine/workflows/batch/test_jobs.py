import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.workflows.batch import job_files
from opentopos.engine.workflows.batch.jobs import read_jobs
from opentopos.tests.support.asking import picture

PROMPTS = ['a 12" stool, oak; oiled', "椅子 🪑"]


def jobs_in(folder, name, content, encoding=None):
    (folder / name).write_bytes(content.encode(encoding or "utf-8"))
    return read_jobs(folder / name, encoding)[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '\ufeff# seats\r\n a 12" stool, oak; oiled \r\n\r\n椅子 🪑'),
        ("a.txt", 'a 12" stool, oak; oiled\r椅子 🪑\r'),
        ("a.txt", 'Name\tPrompt\n\t"a 12"" stool, oak; oiled"\n\t椅子 🪑\n'),
        ("a.CSV", '\ufeffPrompt ,Name,\r\n"a 12"" stool, oak; oiled",,\r\n,,\r\n椅子 🪑\r\n'),
        ("a.csv", 'sep=;\nSeats;\n\nname;prompt\n;"a 12"" stool, oak; oiled"\nname;prompt\n;椅子 🪑\n'),
        ("a.csv", 'prompt\na 12" stool, oak; oiled\n椅子 🪑\n'),
        ("a.csv", ',prompt\n0,"a 12"" stool, oak; oiled"\n1,椅子 🪑\n'),
        ("a.jsonl", '{"prompt": "a 12\\" stool, oak; oiled", "name": null}\n\n"椅子 🪑"\n'),
        ("a.csv", '```csv\r\nprompt\r\na 12" stool, oak; oiled\r\n椅子 🪑\r\n```'),
        ("a.json", json.dumps(PROMPTS)),
        ("a.yaml", '- a 12" stool, oak; oiled\n- prompt: 椅子 🪑\n  model:\n'),
        ("a.yml", 'assets:\n  - prompt: >\n      a 12" stool,\n      oak; oiled\n  - 椅子 🪑\n'),
    ],
)
def test_every_format_gives_the_same_prompts(tmp_path, name, content):
    assert [job.prompt for job in jobs_in(tmp_path, name, content)] == PROMPTS


@given(
    st.lists(st.text("ab ,;\t|\"'\n#é\u2028", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_writes_is_read_back(tmp_path_factory, prompts, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("model", "prompt"), *(("m", prompt) for prompt in prompts)])
    assert [job.prompt for job in jobs_in(tmp_path_factory.getbasetemp(), "a.csv", table.getvalue())] == prompts


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_never_guessed_but_can_be_named(tmp_path, encoding):
    assert jobs_in(tmp_path, "a.csv", "prompt\nun tabouret en chêne", encoding)[0].prompt == "un tabouret en chêne"
    with pytest.raises(InputError, match="--encoding"):
        read_jobs(tmp_path / "a.csv")


def test_images_are_found_beside_the_file_and_other_columns_are_noted(tmp_path):
    (tmp_path / "photos").mkdir()
    image = picture(tmp_path / "photos" / "a é.png")
    (tmp_path / "a.csv").write_text("prompt,image,model,owner\na lamp,photos\\a é.png,m1,Ana", encoding="utf-8")
    (job,), notes = read_jobs(tmp_path / "a.csv")
    assert (job.images, job.model) == ((image,), "m1")
    assert notes == ["Left out, as no field of a batch: owner."]


def test_equal_prompts_get_their_own_folders_which_stay_when_rows_move(tmp_path):
    before = [job.name for job in jobs_in(tmp_path, "a.txt", "a lamp\na lamp\nA lamp!")]
    after = [job.name for job in jobs_in(tmp_path, "a.txt", "A lamp!\na desk\na lamp\na lamp")]
    assert len(set(before)) == 3 and before == [after[2], after[3], after[0]]


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("Chair_01", "Chair_01"),
        ("../../up", "up"),
        ("C:\\a b", "C-a-b"),
        ("NUL", "NUL-asset"),
        ("index.html", "index-html"),
    ],
)
def test_a_name_gives_one_plain_folder(tmp_path, name, folder):
    assert jobs_in(tmp_path, "a.jsonl", json.dumps({"prompt": "a", "name": name}))[0].name == folder


def test_every_faulty_row_is_named_at_once(tmp_path):
    (tmp_path / "bad.png").write_bytes(b"no image")
    rows = 'name,prompt,image\nA,"two\nlines"\na,x\nB,\nC,x,gone.png\nD,x,bad.png\nE,x,,red\nF,fine\n'
    with pytest.raises(InputError) as error:
        jobs_in(tmp_path, "a.csv", rows)
    expected = [
        "4: the name 'a' is taken by line 2",
        "5: The prompt is empty",
        "no such file",
        "not an image",
        "8: 'red'",
    ]
    *faults, _ = str(error.value).splitlines()
    assert all(words in fault for words, fault in zip(expected, faults, strict=True))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", "\n# only a comment\n", "holds no prompt"),
        ("a.csv", "a lamp\na desk", "no column is headed 'prompt'"),
        ("a.csv", 'prompt\n"a lamp\na desk\n', "line 2: not valid CSV"),
        ("a.csv", "prompt,Prompt\na,b", "two columns"),
        ("a.csv", "prompt,imgae\na,b.png", "did you mean 'image'"),
        ("a.csv", "prompt,model\na lamp, with a shade", "not a model's name"),
        ("a.jsonl", '{"prompt": "a"}\n{"prompt": ', "line 2: not valid JSON"),
        ("a.yaml", "- prompt: a\n  name: 007", "name: expected text"),
        ("a.yaml", "- a lamp: brass", "in quotes"),
        ("a.yaml", "just words", "expected a list"),
        ("a.xlsx", "PK", "Save it as"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, name, content, words):
    with pytest.raises(InputError, match=words):
        jobs_in(tmp_path, name, content)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(job_files, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        jobs_in(tmp_path, "a.txt", "a\n" * 4)
