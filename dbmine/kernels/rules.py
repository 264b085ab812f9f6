"""Rules from a tree of frequent itemsets."""

from dbmine.kernels.compiler import Array, Counts, inline, kernel
from dbmine.kernels.sink import LEFT, RIGHT, Sink, finish_rule, reserve, running
from dbmine.kernels.thresholds import PASSED, Thresholds, first_failure
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.kernels.tree import MAX_DEPTH, SUPPORT, Tree, Walk, advance, child, enter


@inline
def allowed_sides(tidsets: Tidsets, path: Array) -> tuple[int, int]:
    """A bit for each place in the path whose item may be in an antecedent, and likewise for a consequent."""
    may_lead = may_follow = 0
    for index in range(len(path)):
        may_lead |= (tidsets.roles[path[index]] & ANTECEDENT != 0) << index
        may_follow |= (tidsets.roles[path[index]] & CONSEQUENT != 0) << index
    return may_lead, may_follow


@inline
def _sort_path(codes: Array, walk: Walk, length: int) -> None:
    """Put the path's codes in order in walk.left, and each one's place in the path in walk.right."""
    for index in range(length):
        walk.right[MAX_DEPTH + index] = codes[walk.path[index]]
    unsorted = walk.right[MAX_DEPTH : MAX_DEPTH + length]
    for index in range(length):
        code, place = unsorted[index], 0
        for other in unsorted:
            place += other < code
        walk.left[place], walk.right[place] = code, index


@inline
def _emit(sink: Sink, walk: Walk, length: int, consequent: int, counts: Counts) -> None:
    """Deal the sorted path to the two sides, by the bits of `consequent`."""
    if reserve(sink, 1, length, length):
        left, right, size = sink.left[sink.state[LEFT] :], sink.right[sink.state[RIGHT] :], 0
        for index in range(length):
            left[index - size] = right[size] = walk.left[index]
            size += consequent >> walk.right[index] & 1
        finish_rule(sink, length - size, size, counts)


@inline
def _support(tree: Tree, walk: Walk, node: int, places: int, first: int, length: int) -> int:
    """The count of `node` together with the path's items from `first` on that `places` has bits for."""
    for index in range(first, length):
        if places >> index & 1:
            node = child(tree, node, walk.path[index])
    return tree.nodes[node, SUPPORT]


@inline
def _widen(tree: Tree, limits: Thresholds, walk: Walk, sink: Sink, length: int, confident: int, must: int) -> None:
    """Emit the rules with several consequents: all that `must` be there, and only those `confident` alone."""
    count = tree.nodes[walk.nodes[length - 1], SUPPORT]
    consequent, size, index = 0, 0, length - 1
    while running(sink):
        if index < 0:
            if size == 0:
                return
            index = 0
            while not consequent >> index & 1:
                index += 1
            consequent ^= 1 << index
            size -= 1
        elif confident >> index & 1:
            wider = consequent | 1 << index
            promising = True
            if size:
                # The items before the first consequent are a prefix of the path, whose node is known.
                left_count = _support(tree, walk, walk.nodes[index - 1] if index else -1, ~wider, index, length)
                promising = count / left_count >= limits.min_confidence
                if promising and not must & ~wider:
                    right_count = _support(tree, walk, -1, wider, index, length)
                    if first_failure(limits, (count, left_count, right_count)) == PASSED:
                        _emit(sink, walk, length, wider, (count, left_count, right_count))
            if promising and size + 1 < min(limits.max_consequent, length - 1):
                consequent = wider
                size += 1
        index -= 1


@kernel
def derive_rules(
    tidsets: Tidsets, tree: Tree, limits: Thresholds, walk: Walk, sink: Sink, first: int, last: int
) -> None:
    # memo[depth * MAX_DEPTH + i] is the node of the path without its i-th item: one step from its parent's.
    without = walk.memo
    for root in range(first, last):
        without[0] = -1
        depth = advance(tree, walk, enter(tree, walk, 0, tree.roots[root]))
        while depth and running(sink):
            length, row, confident = depth + 1, depth * MAX_DEPTH, 0
            count = tree.nodes[walk.nodes[depth], SUPPORT]
            for index in range(depth):
                without[row + index] = child(tree, without[row - MAX_DEPTH + index], walk.path[depth])
            without[row + depth] = walk.nodes[depth - 1]
            for index in range(length):
                confident |= (count / tree.nodes[without[row + index], SUPPORT] >= limits.min_confidence) << index
            if confident:
                may_lead, may_follow = allowed_sides(tidsets, walk.path[:length])
                confident, must = confident & may_follow, ~may_lead & (1 << length) - 1
                _sort_path(tidsets.codes, walk, length)
                for index in range(length):
                    if confident >> index & 1 and not must & ~(1 << index):
                        left_count = tree.nodes[without[row + index], SUPPORT]
                        right_count = tree.nodes[tree.roots[walk.path[index]], SUPPORT]
                        if first_failure(limits, (count, left_count, right_count)) == PASSED:
                            _emit(sink, walk, length, 1 << index, (count, left_count, right_count))
                if limits.max_consequent > 1 and length > 2:
                    _widen(tree, limits, walk, sink, length, confident, must)
            depth = advance(tree, walk, depth)
