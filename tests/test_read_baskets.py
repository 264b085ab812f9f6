import gzip

import pytest
from helpers import fails
from hypothesis import given, settings
from hypothesis import strategies as st

import dbmine

BASKETS = [["crème", "007", "a b"], ["007"], ["tea", "crème"]]


def read(db, path, content, arguments=""):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [items for _, items in db.sql(f"FROM read_baskets(?{arguments})", [str(path)]).fetchall()]


@pytest.mark.parametrize(
    "content",
    [
        "crème,007,a b\n007\ntea,crème",
        "\ufeffcrème, 007 , a b\r\n\r\n007,,\r\n,,\r\ntea,,crème\r\n",
        'crème;"007";"a b"\r007\rtea;crème\r',
        "crème\t007\ta b\n007\ntea\tcrème\n",
        "sep=|\ncrème|007|a b\n007\ntea|crème\n",
        gzip.compress("crème,007,a b\n007\ntea,crème\n".encode(), mtime=0),
    ],
)
def test_files_as_people_save_them(db, tmp_path, content):
    assert read(db, tmp_path / "b.csv", content) == BASKETS


def test_fimi_quotes_and_several_files(db, tmp_path):
    assert read(db, tmp_path / "a.txt", "1 2  3 \n4 \n") == [["1", "2", "3"], ["4"]]
    assert read(db, tmp_path / "b.txt", "x,y\n" + '"a,b",12" pizza\n', ", header := true") == [["a,b", '12" pizza']]
    assert read(db, tmp_path / "c.txt", "whole milk\nsoda\n") == [["whole milk"], ["soda"]]
    assert db.sql(f"SELECT max(basket) FROM read_baskets('{tmp_path}/*.txt')").fetchall() == [(6,)]
    assert read(db, tmp_path / "empty", "") == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named(db, tmp_path, encoding):
    content = "crème,007,a b\n007\ntea,crème".encode(encoding)
    assert read(db, tmp_path / "b", content, f", encoding := '{encoding}'") == BASKETS
    fails(db, f"FROM read_baskets('{tmp_path}/b')", f"encoding := '{encoding}'")


@pytest.mark.parametrize(
    ("content", "phrase"),
    [("a;b,c\nd,e;f;g\nh,i,j;k\n", "separator := ';'"), ('a,"b\nc,d\ne,f\n', "Line 1"), (b"\x1f\x8b\x08junk", "gzip")],
)
def test_unclear_files(db, tmp_path, content, phrase):
    with pytest.raises(dbmine.Error, match=phrase):
        read(db, tmp_path / "b", content)


def test_duckdbs_rules_on_file_access_apply(db, tmp_path):
    fails(db, f"FROM read_baskets('{tmp_path}/b')", "No file")
    read(db, tmp_path / "b", "secret")
    db.sql("SET enable_external_access = false")
    fails(db, f"FROM read_baskets('{tmp_path}/b')", "Permission")


@settings(max_examples=5 * settings().max_examples)
@given(st.binary(max_size=30) | st.text(',;\t|" \n\r1aé\\', max_size=30))
def test_any_file_gives_baskets_or_a_clear_error(shared_db, tmp_path_factory, content):
    try:
        baskets = read(shared_db, tmp_path_factory.getbasetemp() / "fuzzed", content)
    except dbmine.Error as error:
        assert "fuzzed" in str(error)
        assert "Python exception" not in str(error)
    else:
        assert all(basket and all(item == item.strip() != "" for item in basket) for basket in baskets)


@pytest.mark.parametrize("space", [chr(code) for code in range(0x3001) if chr(code).isspace() and code not in (10, 13)])
def test_every_kind_of_padding_is_trimmed(shared_db, tmp_path, space):
    assert read(shared_db, tmp_path / "b.csv", f"a{space},b\nb,c\na,c\n") == [["a", "b"], ["b", "c"], ["a", "c"]]


def test_it_reads_as_the_command_line_does(db, tmp_path):
    lines = ["# a note", *(f"{number},{item}" for number, item in enumerate(["caf\u00e9", "cafe\u0301"] * 3))]
    assert read(db, tmp_path / "b.csv", "\n".join(lines)) == [["caf\u00e9"]] * 6


def test_spmf_utilities_are_no_items(db, tmp_path):
    assert read(db, tmp_path / "b.txt", "1 4:30:10 20\n4:5:5\n") == [["1", "4"], ["4"]]
