"""Home directories and credentials reach no table, and what an earlier release stored with them still matches."""

import json

import duckdb
import pytest

import warphouse
from support import write
from traces import Trace
from warphouse.masking import masked

HIDDEN = {
    "serve --api-key private --port 80": "serve --api-key … --port 80",
    "serve --hf-token='pri vate'": "serve --hf-token=…",
    "curl -H 'Authorization: Bearer private' x": "curl -H 'Authorization: Bearer …' x",
    'curl -H "X-API-Key: private" -u me:private x': 'curl -H "X-API-Key: …" -u … x',
    "git clone https://me:private@example.org/a": "git clone https://…@example.org/a",
    "curl 'https://example.org/a?token=private&n=1'": "curl 'https://example.org/a?token=…&n=1'",
    "AWS_SECRET_ACCESS_KEY=private aws s3 ls": "AWS_SECRET_ACCESS_KEY=… aws s3 ls",
    "BM_Load//home/private/a.bin/threads:2": "BM_Load~/a.bin/threads:2",
    r"open C:\Users\private\a": r"open ~\a",
}
KEPT = [
    "quant per_token=True eos_token=2 max_tokens=8 token=complex_forward",
    "sort key=int32 --max-tokens 16 --api-key-file keys.txt",
    "BM_Hash/secret:32/threads:2 ns::secret::run",
    "docker run -u 1000:1000 https://example.org:80/a@b",
]


def stored_text(house):
    with duckdb.connect(house.path, read_only=True) as connection:
        tables = [name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()]
        return " ".join(str(connection.execute(f"SELECT t::VARCHAR FROM {name} t").fetchall()) for name in tables)


def test_python_and_sql_mask_alike_and_only_once(house):
    expected = HIDDEN | {text: text for text in [*KEPT, *HIDDEN.values()]}
    assert {text: masked(text) for text in expected} == expected
    in_sql = house.sql("SELECT text, _masked(text) FROM unnest($texts) AS t (text)", {"texts": list(expected)})
    assert dict(in_sql.rows()) == expected


def commands(*texts):
    results = [{"command": text, "mean": 1, "user": 1, "system": 0, "times": [at + 1]} for at, text in enumerate(texts)]
    return json.dumps({"results": results})


def test_no_reader_stores_or_prints_one(cli, house):
    rows = [{"name": "a//home/private/x", "real_time": 1}]
    rows.append({"name": "b//home/private/y", "error_occurred": True, "error_message": "no /home/private/z"})
    trace = Trace()
    trace.event("user_annotation", "load /home/private/shard", 0, 50, (100, 100))
    trace.work("gemm", 5, 8, 1)
    files = [
        write("h.json", commands(*HIDDEN)),
        write("g.json", json.dumps({"benchmarks": rows})),
        trace.write("t.json"),
    ]
    said = cli("ingest", *files)
    house.ingest(write("w.csv", "job,password,time", "a,private,1"), key=["job", "password"])
    assert "private" not in said.out + said.err + stored_text(house)
    assert house.sql("SELECT name FROM host_ranges WHERE kind = 'annotation'").item() == "load ~/shard"


@pytest.mark.slow
def test_what_was_stored_unmasked_matches_and_is_shown_masked(house, monkeypatch):
    rows = json.dumps({"benchmarks": [{"name": "a//home/private/x", "real_time": 1}]})
    texts = commands("serve --api-key private1", "serve --api-key private2")
    with monkeypatch.context() as earlier:
        earlier.setattr(warphouse.masking, "PATTERNS", ())
        house.ingest(write("a.json", rows), write("b.json", texts), run="old")
    assert "private" in stored_text(house)
    house.ingest(write("c.json", rows.replace("private", "other")), "b.json", run="new")
    assert sorted(house.compare("old", "new").select("subject", "ratio").rows()) == [
        ("a~/x", 1),
        ("serve --api-key …", 1),
        ("serve --api-key … #2", 1),
    ]
    assert "private" not in str(house.sql("FROM case_stats").rows())


def test_subjects_that_become_one_are_noticed(cli):
    path = write("a.csv", "subject,metric,value", "/home/one/a,t,1", "/home/two/a,t,3")
    assert "differ only in a home directory" in " ".join(cli("ingest", path).err.split())
