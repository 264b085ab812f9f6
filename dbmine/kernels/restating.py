"""Whether one column of a wide table settles another."""

from dbmine.kernels.compiler import Array, inline, kernel

NEITHER, IN_STEPS, EXACTLY = range(3)


@inline
def _relation(codes: Array, others: Array, size: int, is_ordered: bool, seen: Array) -> int:
    """Codes count a column's items from 1, with 0 for none. `seen` gets the one or two other items of each."""
    for code in range(size + 2):
        seen[code, 0] = seen[code, 1] = 0
    relation, compared, present, distinct = EXACTLY, 0, 0, 0
    for row in range(len(codes)):
        code, other = codes[row], others[row]
        present += code > 0
        if code == 0 or other == 0:
            continue
        compared += 1
        if seen[code, 0] == 0:
            seen[code, 0], distinct = other, distinct + 1
        elif other != seen[code, 0] and other != seen[code, 1]:
            if seen[code, 1] or not is_ordered:
                return NEITHER
            low, high, relation = min(other, seen[code, 0]), max(other, seen[code, 0]), IN_STEPS
            seen[code, 0], seen[code, 1] = low, high
            # A bin may straddle a step of the other column, but its neighbour cannot straddle the same one.
            for near in range(code - 1, code + 2, 2):
                if seen[near, 0] == low and seen[near, 1] == high:
                    return NEITHER
    varies = False
    for code in range(2, size + 1):
        seen[code, 0] = seen[code, 0] or seen[code - 1, 0]
        varies |= 0 < seen[code - 1, 0] != seen[code, 0]
    return relation if varies and compared >= 2 * distinct and 2 * compared >= present else NEITHER


@kernel
def relate_columns(codes: Array, sizes: Array, ordered: Array, seen: Array, relations: Array) -> None:
    for column in range(len(codes)):
        for other in range(len(codes)):
            if other != column:
                is_ordered = ordered[column] and ordered[other]
                relations[column, other] = _relation(codes[column], codes[other], sizes[column], is_ordered, seen)
