"""The evolutionary search of IUARMMEA. Section numbers refer to the paper."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dbmine.kernels import genes
from dbmine.kernels.compiler import Array
from dbmine.kernels.genes import Breeder
from dbmine.kernels.listed import ABSENT
from dbmine.miners.options import Options
from dbmine.miners.search.found import Found
from dbmine.miners.search.listed import Listed, first_of_each, room_for_items
from dbmine.miners.search.pareto.directions import fitness, uniform_directions
from dbmine.miners.search.pareto.objectives import OBJECTIVES, Space, dominated, hypervolume, non_dominated, to_points
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.tidsets import entry_count, make_scratch

STALL_GENERATIONS = 30
EVALUATIONS_PER_PLACE = 25  # The budget is this many times population x generations.
BOX, LEAST_GAIN = 0.05, 0.005  # For fronts with ranges: the side of a box of objectives, and a share of hypervolume.
NEIGHBOURHOOD = 4
ENTRIES_PER_STEP = 500  # A tally of every item costs about one step for this many of the tidsets' entries.


@dataclass(frozen=True)
class Population:
    chromosomes: Array
    counts: Array
    points: Array

    def __len__(self) -> int:
        return len(self.chromosomes)

    def __getitem__(self, chosen: Array) -> "Population":
        return Population(self.chromosomes[chosen], self.counts[chosen], self.points[chosen])

    def __add__(self, other: "Population") -> "Population":
        return Population(
            np.concatenate([self.chromosomes, other.chromosomes]),
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.points, other.points]),
        )

    @property
    def keys(self) -> list[bytes]:
        return _keys(self.chromosomes)


def _keys(chromosomes: Array) -> list[bytes]:
    return chromosomes.view(f"V{chromosomes.shape[1] * chromosomes.itemsize}").ravel().tolist()


def _unseen(keys: list[bytes], seen: set[bytes], limit: int) -> Array:
    """The places of the first `limit` keys not yet in `seen`, which they join."""
    places: list[int] = []
    for place, key in enumerate(keys):
        if key not in seen and len(places) < limit:
            seen.add(key)
            places.append(place)
    return np.array(places, np.int64)


class Evolution:
    def __init__(self, space: Space, options: Options, runner: Runner) -> None:
        conditions, thresholds, self.guard = space
        baskets, tidsets, rows = conditions.baskets, conditions.tidsets, conditions.rows(runner)
        tickets = np.empty(baskets.size, np.int64)
        genes.issue_tickets(rows.starts, rows.values, tickets)
        self.options, self.runner, self.width = options, runner, len(thresholds.floors) - 1
        self.random = np.random.default_rng(options.seed)
        self.breeder = Breeder(
            tidsets,
            thresholds,
            self.guard.restated if self.guard else np.empty((0, 0), bool),
            conditions.moves(),
            rows.starts,
            rows.values,
            tickets,
            np.argsort(tickets),
            make_scratch(tidsets),
            items=room_for_items(self.width),
            tally=np.empty(len(tidsets.counts), np.int32),
            random_state=self.random.integers(2**62, size=1),
        )
        self.directions = uniform_directions(options.population)
        self.budget = EVALUATIONS_PER_PLACE * options.population * options.generations
        self.evaluated: set[bytes] = set()
        self.explored: set[bytes] = set()
        self.companions: dict[bytes, Array] = {}
        self.archive = Population(
            np.empty((0, self.width), np.int32), np.empty((0, 3), np.int64), np.empty((0, len(OBJECTIVES)))
        )

    def run(self) -> Found:
        """Section 3.10."""
        size, generations = self.options.population, self.options.generations
        partners = self.survey(genes.closest_partners, len(self.breeder.tidsets.counts), 2)
        pairs = self.breed(genes.strong_pairs, 2 * partners.size, partners)
        self.budget += len(pairs)
        reserve = self.evaluate(np.concatenate([pairs, self.breed(genes.sample_baskets, size)]))
        population, front, stalled = self.select_survivors(reserve), self.archive.points, 0
        for generation in range(generations):
            if stalled >= STALL_GENERATIONS or len(self.evaluated) >= self.budget:
                break
            self.runner.check_interrupt()
            self.runner.report("evolving", generation / generations)
            newcomers = self.breed(genes.sample_baskets, size // 8 + 1)
            broods = [newcomers, self.crossover(population), self.mutate(population)]
            promising, reserve = self.pick_unexplored(reserve)
            offspring = self.evaluate(np.concatenate([*broods, self.local_search(promising)]))
            reserve += offspring
            population = self.select_survivors(population + offspring)
            front, stalled = (self.archive.points, 0) if self.has_gained(front) else (front, stalled + 1)
        return self.decode(self.archive)

    def breed(self, operator: Callable[..., int], most: int, *arguments: Any) -> Array:
        offspring = np.empty((most, self.width), np.int32)
        return offspring[: operator(self.breeder, *arguments, offspring)]

    def survey(self, search: Callable[..., None], rows: int, width: int, *arguments: Array) -> Array:
        """Find up to `width` items for each row. These searches draw no random number, so threads can share them."""
        breeder, found = self.breeder, np.full((rows, width), ABSENT, np.int32)

        def start() -> Callable[[int, int], None]:
            items, tally = np.empty_like(breeder.items), np.empty_like(breeder.tally)
            own = breeder._replace(scratch=make_scratch(breeder.tidsets), items=items, tally=tally)
            return partial(search, own, *arguments, found)

        self.runner.each(start, rows, rows * entry_count(breeder.tidsets) // ENTRIES_PER_STEP)
        return found

    def count(self, chromosomes: Array) -> Array:
        """Section 3.1: counts come from the index, never from a scan of the baskets."""
        return Listed.counted(self.breeder.tidsets, chromosomes, self.runner).counts

    def evaluate(self, chromosomes: Array) -> Population:
        """Score the chromosomes not seen before, and offer the admissible ones to the archive."""
        chromosomes = chromosomes[_unseen(_keys(chromosomes), self.evaluated, self.budget - len(self.evaluated))]
        counts = self.count(chromosomes)
        occurring = counts[:, 0] >= self.breeder.limits.floors[(chromosomes != ABSENT).sum(axis=1)]
        chromosomes, counts = chromosomes[occurring], counts[occurring]
        present = chromosomes != ABSENT
        right_sizes, lengths = (chromosomes & present).sum(axis=1), present.sum(axis=1)
        points = to_points(counts, right_sizes, lengths, self.breeder.tidsets.baskets, self.options.confidence_weight)
        admitted = Listed(chromosomes, counts, np.zeros(len(counts))).meet(self.breeder.tidsets, self.breeder.limits)
        if self.guard:
            admitted &= counts[:, 0] * self.breeder.tidsets.baskets > counts[:, 1] * counts[:, 2]
            # The guard costs the most, so it is kept for the rules that would join the archive.
            contending = admitted & ~dominated(points, self.archive.points)
            admitted[contending] = self.guard.passes(chromosomes[contending])
        self.update_archive(Population(chromosomes, counts, points)[admitted])
        # A rule that fails a threshold may still lead to one that passes, so it lives on at a disadvantage.
        points[~admitted] *= 0.5
        return Population(chromosomes, counts, points)

    def update_archive(self, admitted: Population) -> None:
        """Section 3.8: the elitist archive holds every non-dominated rule seen."""
        contenders = self.archive + admitted
        self.archive = contenders[non_dominated(contenders.points)]
        if self.breeder.moves.size:  # Moving a bound by a bin makes a near twin, so one rule stands for each box.
            order = np.lexsort([*self.archive.chromosomes.T, -self.archive.points.sum(axis=1)])
            self.archive = self.archive[order[first_of_each(self.archive.points[order] // BOX)]]

    def has_gained(self, earlier: Array) -> bool:
        """Whether the archive has improved on these points. Among ranges there is always some tiny gain to be had."""
        now = self.archive.points
        if self.breeder.moves.size and len(earlier):
            return hypervolume(now) > hypervolume(earlier) * (1 + LEAST_GAIN)
        return not np.array_equal(np.unique(earlier, axis=0), np.unique(now, axis=0))

    def select_mates(self, population: Population) -> tuple[Array, Array]:
        """Section 3.6: random parents, each paired with the best along one direction."""
        mothers = np.flatnonzero(self.random.random(len(population)) < self.options.crossover)
        champions = fitness(population.points, self.directions).argmax(axis=1)
        return mothers, champions[self.random.permutation(len(mothers)) % len(champions)]

    def crossover(self, population: Population) -> Array:
        """Section 3.5."""
        if len(population) == 0:
            return population.chromosomes
        mothers, fathers = (population.chromosomes[mates] for mates in self.select_mates(population))
        return self.breed(genes.cross, 2 * len(mothers), mothers, fathers)

    def mutate(self, population: Population) -> Array:
        """Section 3.7."""
        parents = population.chromosomes[self.random.random(len(population)) < self.options.mutation]
        return self.breed(genes.mutate, len(parents), parents)

    def best_along_directions(self, candidates: Population, wanted: int) -> Array:
        """The places of `wanted` distinct candidates, each direction choosing its best in turn."""
        if len(candidates) <= wanted:
            return np.arange(len(candidates))
        scores = fitness(candidates.points, self.directions)
        leaders = np.sort(np.argpartition(-scores, wanted - 1, axis=1)[:, :wanted], axis=1)
        order = np.argsort(-np.take_along_axis(scores, leaders, axis=1), axis=1, kind="stable")
        turns = np.take_along_axis(leaders, order, axis=1).T.ravel()
        return turns[np.sort(np.unique(turns, return_index=True)[1])[:wanted]]

    def select_survivors(self, candidates: Population) -> Population:
        """Section 3.9: elites first, then the best of parents and offspring along each direction."""
        size = self.options.population
        elites = self.archive[self.random.permutation(len(self.archive))[: size // 2]]
        others = candidates[_unseen(candidates.keys, set(elites.keys), len(candidates))]
        return elites + others[self.best_along_directions(others, size - len(elites))]

    def most_surprising(self, candidates: Population, wanted: int) -> Array:
        """The highest lifts of each length that could still grow. They score poorly, but lead to some of the best."""
        k, a, b = candidates.counts.T
        lengths = (candidates.chromosomes != ABSENT).sum(axis=1)
        by_lift = np.argsort(-k / (a * b), kind="stable")
        by_lift = by_lift[k[by_lift] >= self.breeder.limits.floors[-1]]
        leaders = [by_lift[lengths[by_lift] == length][:wanted] for length in range(2, max(self.width, 3))]
        turns = np.concatenate([np.arange(len(places)) for places in leaders])
        return np.concatenate(leaders)[np.argsort(turns, kind="stable")][:wanted]

    def pick_unexplored(self, reserve: Population) -> tuple[Array, Population]:
        """Choose the rules whose neighbours to try next, and return the best of the reserve that remains."""
        size = self.options.population
        archive = self.archive[self.random.permutation(len(self.archive))]
        parents, remaining = [archive.chromosomes[_unseen(archive.keys, self.explored, size // 4 + 1)]], []
        for ranking in (self.best_along_directions(reserve, 5 * size), self.most_surprising(reserve, 10 * size)):
            chosen = _unseen(reserve[ranking].keys, self.explored, size // 4 + 1)
            parents.append(reserve.chromosomes[ranking[chosen]])
            remaining.append(ranking[chosen[-1] + 1 :] if len(chosen) else chosen)
        return np.concatenate(parents), reserve[np.union1d(*remaining)]

    def local_search(self, parents: Array) -> Array:
        """Many rules share their items, so each itemset's companions are sought only once."""
        items = np.where(parents == ABSENT, ABSENT, parents >> 1)
        but_one = np.sort(np.where(np.eye(self.width, dtype=bool), ABSENT, items[:, None])).reshape(-1, self.width)
        keys = _keys(but_one)
        new = {key: place for place, key in enumerate(keys) if key not in self.companions}
        found = self.survey(genes.likely_companions, len(new), NEIGHBOURHOOD, but_one[list(new.values())])
        self.companions.update(zip(new, found, strict=True))
        companions = np.array([self.companions[key] for key in keys], np.int32).reshape(-1, NEIGHBOURHOOD)
        return self.breed(
            genes.neighbours, len(keys) * (2 + 2 * NEIGHBOURHOOD + self.breeder.moves.shape[1]), parents, companions
        )

    def decode(self, population: Population) -> Found:
        """Section 3.3."""
        return Listed(population.chromosomes, population.counts, np.zeros(len(population))).found(
            self.breeder.tidsets.codes
        )
