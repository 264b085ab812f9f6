"""The parts of a build: numbering, bitmaps, and passes. However a source is read, it gives the same index."""

import numpy as np
import pyarrow as pa
import pytest
from helpers import fails, one, records, rows
from hypothesis import given
from hypothesis import strategies as st
from pyroaring import BitMap
from test_refresh import SHAPES, contents

from dbmine.index import bitmaps, numbering, passes, storage
from dbmine.index.staging import Stage
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.runner import Runner

# Runs that straddle a container's bounds, and the size at which it becomes a bitset.
RUNS = st.tuples(
    st.sampled_from([0, 65_535, 65_536, 1_040_000]), st.sampled_from([1, 2, 4096, 4097]), st.integers(1, 17)
)
SETS = st.lists(RUNS, min_size=1, max_size=3).map(
    lambda runs: sorted({first + step * n for first, size, step in runs for n in range(size)})
)


def decoded(blobs, counts):
    items, bases = np.arange(len(blobs)), np.zeros(len(blobs), np.int64)
    lists = bitmaps.decode(items, bases, np.array(counts), pa.array(blobs, pa.binary()), len(blobs), Runner())
    return [lists[item].tolist() for item in items]


@given(st.lists(SETS, min_size=1, max_size=3))
def test_bitmaps_are_byte_for_byte_pyroarings(sets):
    sizes, theirs = list(map(len, sets)), [BitMap(members, optimize=False).serialize() for members in sets]
    ours = bitmaps.encode(Lists(offsets(np.array(sizes)), np.concatenate(sets).astype(np.uint32)))
    assert ours["bitmap"].to_pylist() == theirs
    assert decoded(theirs, sizes) == sets


@given(SETS, st.integers(0, 40), st.integers(0, 255), st.integers(0, 3))
def test_a_mangled_bitmap_is_refused_or_fills_only_its_own_room(members, place, byte, cut):
    sound = BitMap(members, optimize=False).serialize()
    mangled = bytearray(sound[: len(sound) - 2 * cut])
    mangled[place % len(mangled)] = byte
    try:
        found = decoded([sound, bytes(mangled), sound], [len(members)] * 3)
    except ValueError:
        assert mangled != sound
    else:
        assert (found[0], found[2], cut) == (members, members, 0)


@given(st.lists(st.lists(st.text("a\0é", max_size=18), max_size=30), max_size=4))
def test_values_are_numbered_as_they_first_appear(batches):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numbering, "FIRST_SLOTS", 4)
        table, seen = numbering.Numbering(), {}
    for batch in batches:
        values = pa.array(["cut off", *batch], pa.string())[1:]
        expected = [seen.setdefault(value, len(seen)) for value in batch]
        assert table.number(values, pa.record_batch({"v": values})).tolist() == expected
    assert [value for batch in table.firsts for value in batch["v"].to_pylist()] == list(seen)


def test_values_that_share_a_hash_stay_apart(db):
    """Among this many, some share all 32 bits."""
    source = "(SELECT md5(n::VARCHAR) AS k, n % 3 AS i FROM range(400000) r(n), range(2))"
    (summary,) = records(db, f"CREATE MINING INDEX b ON {source} BASKET k ITEM i")
    assert (summary["baskets"], summary["entries"]) == (400_000, 400_000)


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize(
    "value",
    [
        "n::TINYINT",
        "(18446744073709551615 - n)::UBIGINT",
        "(n - 2)::HUGEINT",
        "(n / 4)::DECIMAL(9, 2)",
        "(n - 2)::DECIMAL(38, 2)",
        "[0.0::DOUBLE, -0.0::DOUBLE, 'nan', 'nan', 1][n]",
        "[DATE 'infinity', '2020-01-01', '2020-01-02', '-infinity', '0001-01-01 (BC)'][n]",
        "TIMESTAMP '2020-01-01' + to_microseconds(n)",
        "md5(n::VARCHAR)::UUID",
        "repeat('é', 4 * n - 4)",
        "['a', 'A', 'b', 'B', 'c'][n] COLLATE NOCASE",
        "to_json(n)",
        "n > 2",
    ],
)
def test_keys_and_items_keep_their_type_and_its_equality(db, value, lossless):
    db.sql(f"""
        SET arrow_lossless_conversion = {lossless};
        CREATE TABLE v AS SELECT n, {value} AS v FROM range(1, 6) r(n);
        CREATE TABLE t AS SELECT a.n, a.v AS k, b.v AS i FROM v a, v b WHERE a.n <= b.n UNION ALL SELECT 9, NULL, NULL
    """)
    for shape in ("BASKET k ITEM i", "BASKET (k, 1 AS one) ITEMS [i, NULL]", "BASKET k ITEM i KEEP (sum(n) AS s)"):
        db.sql(f"CREATE OR REPLACE MINING INDEX b ON t {shape}")
        counted = "SELECT typeof(items), len(items), count, baskets FROM (MINE ITEMSETS FROM {} WITH (min_count = 1))"
        assert rows(db, counted.format("b")) == rows(db, counted.format(f"t {shape}"))
        joined = "SELECT count(*), typeof(first(m.k)) FROM matching_baskets('b', []) AS m JOIN t ON m.k = t.k"
        assert rows(db, joined) == rows(db, "SELECT count(k), typeof(first(k)) FROM t")
        assert one(db, "REFRESH MINING INDEX b; SELECT skipped_rows FROM b__mining_index") == 1


def test_a_source_that_complains_leaves_the_transaction_alive(db, tmp_path):
    (path := tmp_path / "baskets.csv").write_bytes("é,a".encode("latin-1"))
    db.sql("BEGIN")
    source = f"(SELECT basket, unnest(items) AS item FROM read_baskets('{path}'))"
    fails(db, f"CREATE MINING INDEX b ON {source} BASKET basket ITEM item", "encoding")
    assert rows(db, "SHOW MINING INDEXES") == []


@pytest.mark.parametrize("views", ["produce_arrow_string_view", "arrow_output_list_view", "both"])
@pytest.mark.parametrize("shape", ["k ITEM l[1]", "(k, 1 AS one) ITEMS l", "k ITEMS l", "k ITEMS l::VARCHAR[1]"])
def test_rows_with_no_key_are_skipped_under_arrows_view_types(db, views, shape):
    db.sql("SET arrow_output_version = '1.5'")
    for name in ("produce_arrow_string_view", "arrow_output_list_view"):
        db.sql(f"SET {name} = {views in (name, 'both')}")
    db.sql(f"CREATE MINING INDEX b ON (FROM (VALUES (NULL, ['a']), ('x', ['b'])) t(k, l)) BASKET {shape}")
    assert rows(db, "SELECT item, skipped_rows FROM index_items('b'), b__mining_index") == [("b", 1)]


@pytest.mark.parametrize(
    "source",
    ["t", "(FROM t WHERE i > 0)", "(SELECT k, unnest(range(20)) AS i FROM range(10) r(k))", "'{}'", "stream"],
)
def test_a_large_source_takes_several_passes_whatever_duckdb_estimates(db, monkeypatch, tmp_path, source):
    path = tmp_path / "t.csv.gz"
    db.sql(f"CREATE TABLE t AS SELECT n % 10 AS k, n % 20 AS i FROM range(200) r(n); COPY t TO '{path}'")
    db.register("stream", db.sql("FROM t").to_arrow_table().to_reader())
    monkeypatch.setattr(storage, "LEAST_PASS_CELLS", 150)
    monkeypatch.setattr(storage, "BYTES_PER_CELL", 2**63)
    db.sql(f"CREATE TEMP MINING INDEX b ON {source.format(path)} BASKET k ITEM i")
    assert rows(db, "SELECT len(segments), baskets FROM b__mining_index") == [(2, 10)]


def test_a_default_collation_joins_keys_as_group_by_does(db):
    db.sql("SET default_collation = 'nocase'; CREATE TABLE t AS FROM (VALUES ('a', 1), ('A', 2)) t(k, i)")
    assert records(db, "CREATE MINING INDEX b ON t BASKET k ITEM i")[0]["baskets"] == 1


@pytest.mark.parametrize("shape", [*SHAPES, "BASKET k ITEM i", "BASKET k::DOUBLE ITEM i"])
def test_passes_segments_and_batches_change_nothing(db, monkeypatch, shape):
    db.sql(f"""
        CREATE TABLE t AS SELECT nullif(hash(r) % 40, 0)::INT AS k, ['a', 'b', 'c'][r % 4] AS i, r % 7 AS n
        FROM range(200) r(r);
        CREATE TABLE tree AS SELECT 'a' AS child, 'x' AS parent;
        CREATE MINING INDEX whole ON t {shape}
    """)
    for name, value in {"LEAST_PASS_CELLS": 90, "BYTES_PER_CELL": 2**63, "SEGMENT_BASKETS": 5}.items():
        monkeypatch.setattr(storage, name, value)
    monkeypatch.setattr(passes, "BATCH_ROWS", 16)
    monkeypatch.setattr(passes, "BATCH_LISTS", 16)
    db.sql(f"CREATE MINING INDEX b ON t {shape}")
    assert contents(db, "b") == contents(db, "whole")
    assert records(db, "REFRESH MINING INDEX b")[0]["baskets_written"] == 0
    monkeypatch.setattr(storage, "MAX_ITEMS", 1)
    fails(db, f"CREATE MINING INDEX c ON t {shape}", "distinct items")


def test_long_keys_are_taken_in_several_passes(db, monkeypatch):
    db.sql("CREATE TABLE t AS SELECT repeat(md5((n // 2)::VARCHAR), 4) AS k, n % 2 AS i FROM range(400) r(n)")
    monkeypatch.setattr(Stage, "pass_cells", 1000)
    db.sql("CREATE MINING INDEX b ON t BASKET k ITEM i")
    assert rows(db, "SELECT len(segments) > 1, baskets, entries FROM b__mining_index") == [(True, 200, 400)]
