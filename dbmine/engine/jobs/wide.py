"""The UDF that gives a wide table's values their items."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbmine.engine.jobs.inputs import Inputs
from dbmine.runtime import arrow
from dbmine.sources import labels
from dbmine.sources.labels import NO_ITEM, Column


def label_values(inputs: Inputs) -> pa.Array:
    how, types = json.loads(inputs.facts["how"]), inputs.facts["types"]
    cells = pa.Table.from_struct_array(inputs.tables["cells"]["cell"])
    names = cells["column"].combine_chunks().dictionary_encode()
    order = np.argsort(names.indices.to_numpy(), kind="stable")
    ends = np.cumsum(np.bincount(names.indices.to_numpy(), minlength=len(names.dictionary)))
    results = []
    for name, members in zip(names.dictionary.to_pylist(), np.split(order, ends[:-1]), strict=False):
        own = cells.take(members)
        texts, numbers, moments, counts = (own[field].to_numpy() for field in ("text", "number", "moment", "count"))
        column = Column(name, types[name], texts, numbers, counts)
        column = replace(column, numbers=moments) if column.is_date else column
        bins, missing = how["bins"].get(name), tuple(how["missing"])
        if how["flags"]:
            labelling = labels.label_flags(column, missing)
        else:
            labelling = labels.label_values(column, tuple(bins) if isinstance(bins, list) else bins, missing)
        has_item = labelling.bin_of != NO_ITEM
        own, bin_of, prefix = own.filter(has_item), labelling.bin_of[has_item], labels.item_prefix(name)
        values = pa.array([found.label for found in labelling.bins], pa.string())
        items = pa.repeat(name, len(values)) if how["flags"] else pc.binary_join_element_wise(prefix, values, "")
        lows, highs = (np.array([getattr(found, side) for found in labelling.bins])[bin_of] for side in ("low", "high"))
        fields = {
            "dbmine_column": own["column"].combine_chunks(),
            "dbmine_value": own["text"].combine_chunks(),
            "count": own["count"].combine_chunks(),
            "item": items.take(bin_of),
            "column_name": own["column"].combine_chunks(),
            "value": values.take(bin_of),
            "low": pa.array(lows, pa.float64(), mask=np.isnan(lows)),
            "high": pa.array(highs, pa.float64(), mask=np.isnan(highs)),
            "by_quantile": np.full(len(own), labelling.by_quantile),
        }
        results.append(arrow.rows(fields))
    return pa.concat_arrays(results) if results else pa.nulls(0)
