"""Rules in words, as SQL. Findings, describe_rules, the terminal, CSV files and the report all speak through this."""

from collections.abc import Iterable

from dbmine.runtime.sqltext import template


def _number(sql: str) -> str:
    return f"format('{{:,}}', round({sql})::BIGINT)"


class Wording:
    """For a rule table with these columns."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._columns = {column.lower() for column in columns}

    def _has(self, *columns: str) -> bool:
        return self._columns.issuperset(columns)

    def _negated(self, side: str) -> str:
        return f"coalesce({side}_negated::BOOLEAN, false)" if self._has(f"{side}_negated") else "false"

    @property
    def _is_apart(self) -> str:
        if self._has("direction"):
            return "coalesce(direction::VARCHAR = 'apart', false)"
        # A finding's own text still says so when its direction was not selected.
        unquoted = """regexp_replace(rule::VARCHAR, '"[^"]*"', '', 'g')"""
        return f"coalesce(contains({unquoted}, ' apart from '), false)" if self._has("rule") else "false"

    def _items(self, side: str, plain: str = "", one: str = "", several: str = "") -> str:
        """A negated side means "not all of these", which for several items is not "none of them"."""
        words = (
            f"CASE WHEN NOT {self._negated(side)} THEN '{plain}' WHEN len({side}) = 1 THEN '{one}' ELSE '{several}' END"
        )
        return f"{words} || {template('steps/side_text', side=side)}"

    def side(self, side: str) -> str:
        return self._items(side, "", "not ", "not all of ")

    @property
    def rule(self) -> str:
        left, right = self.side("antecedent"), self.side("consequent")
        if self._has("adjusted_lift", "others_adjusted_lift"):
            verdict = "CASE WHEN adjusted_lift > others_adjusted_lift THEN 'stronger' ELSE 'weaker' END"
            return f"{left} || ' with ' || {right} || ': ' || {verdict} || ' here'"
        return f"{left} || CASE WHEN {self._is_apart} THEN ' apart from ' ELSE ' => ' END || {right}"

    @property
    def _expected(self) -> str:
        """A negative rule's expected_count is of X with Y, where its other counts are of the rule as stated."""
        if self._has("expected_count") and not self._has("joint_count"):
            return "expected_count"
        if self._has("antecedent_count", "consequent_count", "baskets"):
            return "antecedent_count * (consequent_count / nullif(baskets, 0))"
        return "NULL::DOUBLE"

    @property
    def sentence(self) -> str:
        having = self._items("antecedent", "with ", "without ", "without all of ")
        had = self._items("consequent", "also had ", "did not have ", "did not have all of ")
        if not self._has("count"):
            return f"'Some baskets ' || {having} || ' ' || {had} || '.'"
        count = _number("count")
        if self._has("antecedent_count"):
            baskets = (
                f"{_number('antecedent_count')} || CASE antecedent_count WHEN 1 THEN ' basket ' ELSE ' baskets ' END"
            )
        else:
            baskets = "'the baskets '"
        expected = f"""CASE WHEN {self._expected} < 0.5 THEN 'less than 1 was'
            WHEN {self._expected} < 1.5 THEN '1 was' ELSE {_number(self._expected)} || ' were' END"""
        versus = f"coalesce(', where ' || {expected} || ' expected', '')"
        if self._has("adjusted_lift", "others_adjusted_lift"):
            phrase = ": {:.2f} times what was expected, against {:.2f} elsewhere"
            versus = f"format('{phrase}', adjusted_lift, others_adjusted_lift)"
        opening = f"""CASE WHEN {self._is_apart} THEN 'Only ' || {count} || ' of ' || {baskets} || {having}
            ELSE 'Of ' || {baskets} || {having} || ', ' || {count} END"""
        return f"{opening} || ' ' || {had} || {versus} || '.' || {self._in_context}"

    @property
    def _in_context(self) -> str:
        """The counts are of all baskets, so they alone would argue against a rule that the context added."""
        if not self._has("context_effect"):
            return "''"
        verdict = """CASE context_effect::VARCHAR WHEN 'added' THEN ' The rule holds once the context is allowed for'
            WHEN 'dropped' THEN ' The rule fails once the context is allowed for' END"""
        share = "NULL::DOUBLE" if not self._has("normal_confidence") else "100 * normal_confidence::DOUBLE"
        figure = f"coalesce(format(': in normal baskets, its confidence is {{:.1f}}%', {share}), '')"
        return f"coalesce({verdict} || {figure} || '.', '')"
