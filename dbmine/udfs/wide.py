"""The UDF that gives a wide table's values their items."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbmine.index import labels
from dbmine.index.labels import NO_ITEM, Column
from dbmine.udfs import arrow
from dbmine.watch import Watch


def label_values(_watch: Watch, instructions: pa.Scalar, listed: pa.ListScalar) -> pa.Array:
    how = json.loads(instructions.as_py())
    cells = pa.Table.from_struct_array(arrow.values(listed))
    names = cells["column"].combine_chunks().dictionary_encode()
    order = np.argsort(names.indices.to_numpy(), kind="stable")
    ends = np.cumsum(np.bincount(names.indices.to_numpy(), minlength=len(names.dictionary)))
    results = []
    for name, members in zip(names.dictionary.to_pylist(), np.split(order, ends[:-1]), strict=False):
        own = cells.take(members)
        column = Column(name, own["type"][0].as_py(), *(own[field].to_numpy() for field in ("text", "number", "count")))
        bins, missing = how["bins"].get(name), tuple(how["missing"])
        if how["flags"]:
            labelling = labels.label_flags(column, missing)
        else:
            labelling = labels.label_values(column, tuple(bins) if isinstance(bins, list) else bins, missing)
        has_item = labelling.bin_of != NO_ITEM
        own, bin_of, prefix = own.filter(has_item), labelling.bin_of[has_item], labels.item_prefix(name)
        texts = pa.array([found.label for found in labelling.bins], pa.string())
        items = pa.repeat(name, len(texts)) if how["flags"] else pc.binary_join_element_wise(prefix, texts, "")
        lows, highs = (np.array([getattr(found, side) for found in labelling.bins])[bin_of] for side in ("low", "high"))
        fields = {
            "dbmine_column": own["column"].combine_chunks(),
            "dbmine_value": own["text"].combine_chunks(),
            "count": own["count"].combine_chunks(),
            "item": items.take(bin_of),
            "column_name": own["column"].combine_chunks(),
            "value": texts.take(bin_of),
            "low": pa.array(lows, pa.float64(), mask=np.isnan(lows)),
            "high": pa.array(highs, pa.float64(), mask=np.isnan(highs)),
            "by_quantile": np.full(len(own), labelling.by_quantile),
        }
        results.append(arrow.rows(fields))
    return pa.concat_arrays(results) if results else pa.nulls(0)
