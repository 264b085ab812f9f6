"""What `dbmine mine` makes of files as people save them."""

import csv
import gzip
import io
import json
import shlex
import sys
import unicodedata
from collections import Counter
from itertools import combinations

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from dbmine import Error
from dbmine.cli import app, mining

GOODS = ["crème", "007", "whole milk", "tea"]
BASKETS = [[GOODS[place] for place in map(int, places)] for places in ["01", "2", "123", "30", "21", "013"] * 2]
COUNTS = Counter(frozenset(items) for basket in BASKETS for size in (1, 2) for items in combinations(basket, size))
SALES = [(order, item) for order, basket in enumerate(BASKETS, 1) for item in basket]


def table(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header.split(","), *rows][not header :])
    return text.getvalue()


def one_hot(yes, no):
    return [[yes if item in basket else no for item in GOODS] for basket in BASKETS]


def parquet():
    pq.write_table(pa.table({"items": BASKETS}), content := io.BytesIO())
    return content.getvalue()


def wide(values, separator=","):
    return table("shop,x", [("ab"[place % 2], value) for place, value in enumerate(values)], separator)


LONG = table("order_id,product,qty", [(*sale, 1) for sale in SALES])
RAGGED = table("", BASKETS)
FLAGS = table(",".join(GOODS), one_hot(1, 0))
RECORDS = [{"order": order, "item": item} for order, item in SALES]


@pytest.fixture
def mine(tmp_path):
    """The count of each itemset of one or two items, and the number of baskets."""

    def itemsets(content, flags="", name="data.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        output = tmp_path / "found.parquet"
        arguments = [
            "mine",
            str(path),
            "-o",
            str(output),
            *shlex.split(f"-m itemsets --min-count 1 --max-length 2 {flags}"),
        ]
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
        rows = pq.read_table(output).to_pylist()
        return {frozenset(row["items"]): row["count"] for row in rows}, round(rows[0]["count"] / rows[0]["support"])

    return itemsets


def items_of(found, column):
    return {item: count for (item, *others), count in found[0].items() if not others and item.startswith(column + "=")}


SAVED = {
    "long": LONG,
    "excel": "\ufeff" + LONG.replace(",", ";").replace("\n", ";;\r\n;;;;\r\n"),
    "gzipped tabs": gzip.compress(LONG.replace(",", "\t").encode(), mtime=0),
    "title": "Sales, May\n\n" + LONG,
    "export details": "Printed:,2024-05-01\n" + table("Order No,Item", SALES),
    "group names": "Keys,,Values\n" + LONG,
    "units": LONG.replace("qty\n", "qty\n,,(kg)\n"),
    "totals": LONG + "Total,,26\n",
    "code fence": f"```csv\n{LONG}```\n",
    "joined files": LONG.replace("\n7,", "\norder_id,product,qty\n7,", 1),
    "one separate accent": LONG.replace("è", unicodedata.normalize("NFD", "è"), 1),
    "spaces before quotes": LONG.replace(",tea,", ',   "tea" ,'),
    "unknown names": table("Beleg,Ware", SALES),
    "row numbers": table(",Beleg,Ware", [(place, *sale) for place, sale in enumerate(SALES)]),
    "mixed line endings": LONG.replace("\n", "\r\n", 9).replace("1\n9", "1\r9"),
    "a line break in a note": table("order_id,product,note", [(*sale, "ring\nfirst") for sale in SALES]),
    "an inch mark in a title": '12" pizzas\n' + LONG,
    "every cell quoted": "\ufeff" + "".join('"' + line.replace(",", '","') + '"\r\n' for line in LONG.splitlines()),
    "a header that starts as a comment does": table("# Order,product", SALES),
    "banners": "#-----\n#exported by me, today\n#-----\n" + RAGGED,
    "an address over two lines": table("order_id,product,to", [(*sale, "1, High St\nYork, UK") for sale in SALES]),
    "wide spaces": RAGGED.replace("tea", "tea\u3000", 1),
    "pandas' ragged": table(",0,1,2", [[n, *basket, "", ""][:4] for n, basket in enumerate(BASKETS)]),
    "R's row numbers": table(",".join(GOODS), [(n, *row) for n, row in enumerate(one_hot(1, 0), 1)]),
    "one column, quoted where needed": table("", [[",".join(basket)] for basket in BASKETS]),
    "ragged": RAGGED,
    "squared off": table("Item 1,Item 2,Item 3", [[*basket, "", ""][:3] for basket in BASKETS]),
    "flags": FLAGS,
    "yes and no": table(",".join(GOODS), one_hot("Yes", "No")),
    "n/a among flags": FLAGS.replace(",0\n", ",n/a\n", 1),
    "quantities": table(",".join(GOODS), one_hot(3, 0)),
    "t or ?": table(",".join(GOODS), one_hot("t", "?")),
    "x or nothing": table(",".join(GOODS), one_hot("x", "")),
    "present or absent": table(",".join(GOODS), one_hot("Present", "Absent")),
    "numbered baskets": table("", [(n, *basket) for n, basket in enumerate(BASKETS)]),
    "comments": "# exported in May, by till\n#\n" + LONG,
    "quoted lines": "".join(f'"{line}"\n' for line in RAGGED.splitlines()),
    "a quoted column": '"items"\n' + "".join(f'"{line}"\n' for line in RAGGED.splitlines()),
    "no-break space": LONG.replace("whole milk", "whole\u00a0milk", 1),
    "another language": table("Menge,Beleg,Ware", [(1, f"B{order}", item) for order, item in SALES]),
    "an empty key": table("Name,Receipt Number,Lineitem name", [(f"#{order}", "", item) for order, item in SALES]),
    "spmf": "".join(f"@ITEM={n}={item}\n" for n, item in enumerate(GOODS))
    + table("", [map(GOODS.index, basket) for basket in BASKETS], " "),
    "arff": "% A shop\n@relation shop\n"
    + "".join(f"@attribute '{item}' {{f, t}}\n" for item in GOODS)
    + "@data\n"
    + "".join("{" + ", ".join(f"{GOODS.index(item)} t" for item in basket) + "}\n" for basket in BASKETS),
    "exponents": table(",".join(GOODS), one_hot("1E+00", "0E+00")),
    "labelled flags": table(",".join(["who", *GOODS]), [(f"p{n}", *row) for n, row in enumerate(one_hot(1, 0))]),
    "list": table("order_id,items,note", [(n, ", ".join(basket), "ok") for n, basket in enumerate(BASKETS)]),
    "list with bars": table("id,bought", [(n, "|".join(basket)) for n, basket in enumerate(BASKETS)]),
    "list from pandas": table("id,items", enumerate(BASKETS)),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_counts(mine, form):
    assert mine(SAVED[form]) == (COUNTS, len(BASKETS))


@pytest.mark.parametrize("form", ["long", "excel", "gzipped tabs", "totals", "joined files", "ragged", "list", "flags"])
def test_a_file_longer_than_the_part_that_is_judged(mine, monkeypatch, form):
    monkeypatch.setattr(mining, "HEAD_ROWS", 10)
    assert mine(SAVED[form]) == (COUNTS, len(BASKETS))


def test_a_customer_who_varies_late_is_not_used(mine, monkeypatch):
    monkeypatch.setattr(mining, "HEAD_ROWS", 10)
    rows = [(*sale, max(place - 20, 0)) for place, sale in enumerate(SALES)]
    assert mine(table("order_id,product,customer_id", rows)) == (COUNTS, len(BASKETS))


def test_a_late_fault_in_a_streamed_file_is_found(mine, monkeypatch):
    monkeypatch.setattr(mining, "HEAD_ROWS", 10)
    with pytest.raises(Error, match="more cells"):
        mine(LONG + "13,tea,1\n" * 5000 + "14,tea, green,1\n")


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.json", "\ufeff" + json.dumps(RECORDS), ""),
        ("a.json", json.dumps({"page": 1, "sales": RECORDS}), ""),
        ("a.json", json.dumps({"sales": BASKETS}), ""),
        ("a.json", json.dumps(BASKETS), "--layout ragged"),
        ("a.json", json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"), "--encoding utf-16"),
        ("plain.json.gz", json.dumps(RECORDS), ""),
        ("plain.csv.gz", LONG, ""),
        ("item=x/a.json", json.dumps(RECORDS), ""),
        ("c1=x/a.csv", LONG, ""),
        ("a.csv", "".join(f'"{";".join(basket)}"\n' for basket in BASKETS), "--no-header --list-separator ';'"),
        ("a.jsonl.gz", gzip.compress("\n".join(map(json.dumps, RECORDS)).encode(), mtime=0), ""),
        ("it's [1].parquet", parquet(), "--item items"),
        ("a.parquet.gz", gzip.compress(parquet(), mtime=0), ""),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_json_and_parquet(mine, name, content, flags):
    assert mine(content, flags, name) == (COUNTS, len(BASKETS))


UNCLEAR = {
    "latin-1": (LONG.encode("cp1252"), "--encoding cp1252", ""),
    "utf-16": (LONG.encode("utf-16"), "--encoding utf-16", ""),
    "ragged title": ("May sales\n" + RAGGED, "--skip 1", ""),
    "ragged header": ("first,second,third\n" + RAGGED, "--skip 1", ""),
    "no header": (table("", SALES), "--no-header", ""),
    "two words": (table(",".join(GOODS), one_hot("tak", "nie")), "--layout flags --missing nie", ""),
    "a third answer": (
        table(",".join(GOODS), one_hot("yes", "no")).replace("no", "refused", 2),
        "--missing refused",
        "",
    ),
    "gbk": (LONG.encode("gbk"), "--encoding gbk", ""),
    "customers": (table("member_no,day,item", [(n, "Mon", item) for n, item in SALES]), "--basket", "member_no"),
    "odd list": (table("id,items", [(n, "+".join(b)) for n, b in enumerate(BASKETS)]), "--list-separator", "+"),
    "odd separator": (table("", BASKETS, ":"), "--separator", ":"),
}


@pytest.mark.parametrize("form", UNCLEAR)
def test_the_flag_that_a_message_names_works(mine, form):
    content, flag, value = UNCLEAR[form]
    with pytest.raises(Error, match=flag):
        mine(content)
    assert mine(content, f"{flag} {value}") == (COUNTS, len(BASKETS))


@pytest.mark.parametrize(
    ("spelling", "separator"), [("{},5", ";"), ("${}.50", ","), ("{}.5 kg", ","), ("{},50 €", "\t"), ("{}.5%", ",")]
)
def test_numbers_are_binned_however_spelt(mine, spelling, separator):
    found = mine(wide(map(spelling.format, range(40)), separator), "--layout wide")
    assert items_of(found, "x") == items_of(mine(wide(n + 0.5 for n in range(40)), "--layout wide"), "x")
    assert list(items_of(found, "x").values()) == [10] * 4


DAYS = [(month, day) for month in range(1, 5) for day in range(1, 11)]


@pytest.mark.parametrize(
    ("content", "flag", "value"),
    [
        (wide([*range(40), "unknown"]), "--missing unknown", ""),
        (wide([*(f"2024-{month}-{day}" for month, day in DAYS), "soon"]), "--missing", "soon"),
        (wide((f"1.{n:03}" for n in range(40)), ";"), "--decimal ,", ""),
        (wide(f"{day}/{month}/2024" for month, day in DAYS), "--date-format %d/%m/%Y", ""),
        (wide(f"2024.{month}.{day}" for month, day in DAYS), "--date-format", "%Y.%m.%d"),
    ],
    ids=["stray in numbers", "stray in dates", "thousands", "day first", "unknown date format"],
)
def test_unclear_columns_are_questioned(mine, content, flag, value):
    with pytest.raises(Error, match=flag):
        mine(content, "--layout wide")
    assert list(items_of(mine(content, f"--layout wide {flag} {value}"), "x").values()) == [10] * 4


def test_codes_stay_as_typed(mine):
    codes = [*(f"{n:03}" for n in range(40)), "X"]
    assert set(items_of(mine(wide(codes), "--layout wide"), "x")) == {f"x={code}" for code in codes}


def test_a_wide_table_is_not_merged_by_a_guessed_key(mine):
    assert mine("ticket,sex,port\n" + "A,f,S\nA,m,C\nB,f,S\n", "--layout wide")[1] == 3


@pytest.mark.parametrize(
    ("content", "flags", "phrase"),
    [
        ("order,item\n1,a\n2,b\n3,a\n", "", "single item"),
        ("a,b\n1,0\n0,1\n1,0\n", "--layout flags", "single item"),
        (LONG, "--columns product", "single item"),
        (LONG, "--separator ';'", "--separator"),
        (LONG, "--skip 999", "no data"),
        ("title\n" + LONG + '13,"tea,1\n14,tea,1\n', "--skip 1", "Line 29"),
        (LONG + "13,tea,1\n" * 2100 + '14,"tea,1\n15,tea,1\n', "", "quote"),
        (LONG + "13,tea, green,1\n", "--header", "more cells"),
        ("1,rare\n" + table("", [(n + 1, item) for n, item in SALES]), "", "--no-header"),
        ("Order,Product,Qty\n" + "".join(f"{n},tea,1\n,jam,1\n" for n in range(9)), "", "fill it down"),
        ("1 -1 4 -1 -2\n2 3 -1 -2\n", "", "sequences"),
    ],
    ids=[
        "long",
        "flags",
        "wide",
        "separator",
        "skip",
        "line number",
        "late quote",
        "stray comma",
        "rare first item",
        "merged cells",
        "sequences",
    ],
)
def test_misreadings_stop(mine, content, flags, phrase):
    with pytest.raises(Error, match=phrase):
        mine(content, flags)


@pytest.mark.parametrize("name", ["a.json", "a.parquet", "a.parquet.gz", "a.zip", "a.xlsx"])
def test_unreadable_files_are_named(mine, name):
    with pytest.raises(Error, match=name):
        mine("{not this format", name=name)


@pytest.mark.parametrize("marker", ["NA", "n/a", "?"])
@pytest.mark.parametrize("values", [list(range(40)), [1, 2] * 20])
def test_a_missing_number_is_no_item(mine, marker, values):
    clean, marked = (items_of(mine(wide(cells), "--layout wide"), "x") for cells in (values, [*values, marker]))
    assert marked == clean


def test_workbooks(mine):
    book = openpyxl.Workbook()
    for row in [("May sales",), ("order_id", "product"), *SALES]:
        book.active.append(row)
    book.save(content := io.BytesIO())
    assert mine(content.getvalue(), name="a.xlsx") == (COUNTS, len(BASKETS))
    book.create_sheet("Notes").append(["none"])
    book.save(content := io.BytesIO())
    with pytest.raises(Error, match="--sheet Notes"):
        mine(content.getvalue(), name="a.xlsx")
    assert mine(content.getvalue(), "--sheet sheet", "a.xlsx") == (COUNTS, len(BASKETS))


@pytest.fixture
def typed(monkeypatch):
    def run(*words):
        monkeypatch.setattr(sys, "argv", list(map(str, words)))
        return CliRunner().invoke(app, sys.argv[1:], catch_exceptions=False)

    return run


def printed_commands(message):
    return [shlex.split(line) for line in message.splitlines() if line.startswith("    dbmine ")]


def test_each_printed_command_runs(typed, tmp_path):
    (path := tmp_path / "my shop.txt").write_text("# words\n" + "tea jam\nrice soap\n" * 3)
    with pytest.raises(Error) as refusal:
        typed("dbmine", "mine", path)
    (command,) = printed_commands(str(refusal.value))
    result = typed(*command)
    assert "6 baskets, 4 items, 0 rows skipped. One basket holds jam, tea" in result.stderr
    (untested,) = printed_commands(result.stderr)
    assert "[tea],[jam],3" in typed(*untested).stdout


def test_a_plainly_named_customer_is_used(typed, tmp_path):
    (path := tmp_path / "a.csv").write_text(table("order_id,product,Customer ID", [(*s, s[0] % 3) for s in SALES]))
    assert "Customer ID as the customer" in typed("dbmine", "mine", path).stderr
    with pytest.raises(Error, match="No basket"):
        typed("dbmine", "mine", path, "--where", "order_id > 999")


@pytest.mark.parametrize("ending", ["html", "pmml"])
def test_an_output_that_cannot_hold_the_result_is_refused_before_reading(typed, tmp_path, ending):
    (path := tmp_path / "a.csv").write_bytes(b"\xff")
    with pytest.raises(Error, match="rite CSV"):
        typed("dbmine", "mine", path, "-m", "differences", "--per", "x", "-o", tmp_path / f"out.{ending}")


@pytest.mark.parametrize("first", [0, 1])
def test_named_row_numbers_are_no_items(mine, first):
    rows = [(first + place, "ab"[place % 2], "xyz"[place % 3]) for place in range(60)]
    assert mine(table("instant,shop,kind", rows)) == mine(table("shop,kind", [row[1:] for row in rows]))
