import gzip
import json
import subprocess
import sys

import pandas as pd
import pytest
import xlsxwriter

from revalue import InputError
from revalue.reading import limits
from revalue.reading.files import read_file

CAPPED = """
import json, resource, sys
from pathlib import Path
from revalue import InputError
from revalue.reading.files import read_file
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for file in Path(sys.argv[1]).iterdir():
    try:
        print(json.dumps([file.name, f"{len(read_file(file))} rows"]))
    except InputError as error:
        print(json.dumps([file.name, str(error)]))
"""


def test_each_limit_refuses_within_little_memory_and_time(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress((b"a," + b"b" * 10_000 + b"\n") * 1000) * 1000)
    (tmp_path / "line.csv").write_text("a,b\n" + "x" * 6 * limits.MIB)
    (tmp_path / "wide.csv").write_text("a," * 100_000 + "\n")
    (tmp_path / "wide.jsonl").write_text("".join(f'{{"key{number}": 1}}\n' for number in range(100_000)))
    (tmp_path / "cell.csv").write_text("a,b\n" + "1,2\n" * 200 + '1,"' + "x\n" * 70_000 + '"\n')
    (tmp_path / "nested.jsonl").write_text('{"a":' * 100_000 + "1" + "}" * 100_000)
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["make", "price"])
        sheet.write("AO1048576", "x")
    pd.DataFrame([range(2000)] * 3).add_prefix("c").assign(c0="x" * 131_072).to_csv(tmp_path / "fits.csv", index=False)
    done = subprocess.run([sys.executable, "-P", "-c", CAPPED, tmp_path], capture_output=True, text=True, check=True)
    said = dict(map(json.loads, done.stdout.splitlines()))
    expected = {
        "huge.csv": "16,384 MiB",
        "packed.csv.gz": "250 unpacked bytes",
        "line.csv": "4 MiB a line",
        "wide.csv": "2,000 columns",
        "wide.jsonl": "2,000 columns",
        "cell.csv": "131,072 characters a cell, in row 202 of column 'b'",
        "nested.jsonl": "line 1 is not one JSON object",
        "stray.xlsx": "row 1,048,576 and column 41",
        "fits.csv": "3 rows",
    }
    assert {name: text for name, text in said.items() if expected[name] not in text} == {}
    assert said.keys() == expected.keys()


@pytest.mark.parametrize(
    ("name", "limit", "message"), [("a.parquet", "MAX_HELD_BYTES", "of cells"), ("a.xlsx", "MAX_WORKBOOK_BYTES", "unp")]
)
def test_a_small_file_that_unpacks_to_too_much(tmp_path, monkeypatch, name, limit, message):
    table = pd.DataFrame({"text": [f"{'x' * 20_000}{number}" for number in range(100)], "price": 1})
    (table.to_parquet if name == "a.parquet" else table.to_excel)(tmp_path / name, index=False)
    monkeypatch.setattr(limits, limit, limits.MIB)
    with pytest.raises(InputError, match=f"limit of 1 MiB {message}"):
        read_file(tmp_path / name)
