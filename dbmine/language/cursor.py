"""A place in a list of tokens, and the small steps that the parser is made of."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn, TypeVar

from dbmine.errors import Error, nearest
from dbmine.language.expressions import syntax_error
from dbmine.language.syntax import Expression
from dbmine.language.tokens import Kind, Token, tokenize
from dbmine.runtime.sqltext import Name

T = TypeVar("T")

OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")

# After one of these an operand must follow, so the next word is a name and never one of our clause words.
_OPERATOR_WORDS = {
    *("AND", "OR", "NOT", "IN", "IS", "LIKE", "ILIKE", "GLOB", "BETWEEN", "CASE", "WHEN", "THEN", "ELSE"),
    *("COLLATE", "ESCAPE", "DISTINCT", "FROM", "TO", "OVER"),
}


class Cursor:
    def __init__(self, sql: str, tokens: list[Token] | None = None, at: int = 0) -> None:
        self.sql, self.tokens, self.at = sql, tokens or tokenize(sql), at

    def text(self, first: int, last: int) -> str:
        """The SQL of tokens[first:last]."""
        return self.sql[self.tokens[first].start : self.tokens[last - 1].end]

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def fail(self, message: str, token: Token | None = None) -> NoReturn:
        start = (token or self.peek()).start
        line, column = self.sql.count("\n", 0, start) + 1, start - self.sql.rfind("\n", 0, start)
        raise Error(f"{message} (line {line}, column {column})")

    @contextmanager
    def blaming(self, token: Token) -> Iterator[None]:
        """Give an error from the block the token's line and column."""
        try:
            yield
        except Error as error:
            self.fail(str(error), token)

    def expected(self, what: str, words: Sequence[str] = ()) -> NoReturn:
        token = self.peek()
        found = "the end of the statement" if token.kind is Kind.END else repr(self.sql[token.start : token.end])
        hint = nearest(token.value, words, close=True) if token.kind is Kind.WORD else ""
        self.fail(f"Expected {what} but found {found}.{hint}")

    def accept(self, *keys: str) -> bool:
        """Step over this run of keywords or symbols, if it is next."""
        found = all(self.peek(ahead).key == key for ahead, key in enumerate(keys))
        self.at += len(keys) * found
        return found

    def expect(self, *keys: str) -> None:
        for key in keys:
            self.choose(key)

    def choose(self, *keys: str) -> str:
        key = self.peek().key
        if key not in keys:
            shown = [key if key.isalpha() else repr(key) for key in keys]
            self.expected(" or ".join(filter(None, [", ".join(shown[:-1]), shown[-1]])), keys)
        self.at += 1
        return key

    def identifier(self, what: str) -> str:
        token = self.peek()
        if not token.is_name or not token.value:
            self.expected(what)
        self.at += 1
        return token.value

    def name(self, what: str) -> Name:
        parts = [self.identifier(what)]
        while len(parts) < 3 and self.accept("."):
            parts.append(self.identifier(what))
        return tuple(parts)

    def separated(self, read: Callable[[], T]) -> list[T]:
        found = [read()]
        while self.accept(",") and self.peek().key not in CLOSERS:
            found.append(read())
        return found

    def enclosed(self, read: Callable[[], T], opener: str = "(") -> list[T]:
        self.expect(opener)
        found = self.separated(read)
        closer = CLOSERS[OPENERS.index(opener)]
        if not self.accept(closer):
            self.expected(f"',' or {closer!r}")
        return found

    def skip_group(self) -> None:
        """Step over a bracket and all up to its partner."""
        opener, depth = self.peek(), 0
        while True:
            token = self.peek()
            if token.kind is Kind.END or token.key == ";":
                self.fail(f"This {opener.key!r} is never closed.", opener)
            depth += (token.key in OPENERS) - (token.key in CLOSERS)
            self.at += 1
            if depth == 0:
                return

    def expression(self, what: str, stops: Collection[str] = ()) -> Expression:
        """Read up to a comma, a closing bracket, or one of `stops` that follows a complete operand."""
        first, complete, cases = self.at, False, 0
        while (token := self.peek()).kind is not Kind.END and token.key not in (",", ";", *CLOSERS):
            opens_options = token.key != "WITH" or self.peek(1).key != "TIME"
            if complete and not cases and token.key in stops and opens_options:
                break
            is_field = self.at > first and self.tokens[self.at - 1].key == "."
            if token.key in OPENERS:
                self.skip_group()
                complete = True
                continue
            cases += 0 if is_field else (token.key == "CASE") - (token.key == "END" and cases > 0)
            complete = is_field or (token.kind is not Kind.SYMBOL and token.key not in _OPERATOR_WORDS)
            self.at += 1
        if self.at == first:
            self.expected(what)
        return self._checked(first, what, stops)

    def _checked(self, first: int, what: str, stops: Collection[str]) -> Expression:
        tokens, sql = self.tokens[first : self.at], self.text(first, self.at)
        if complaint := syntax_error(f"SELECT 1 WHERE ({sql})"):
            words = [word for word in stops if word.isalpha()]
            for token in tokens[1:]:
                if token.kind is Kind.WORD and repr(token.value)[1:-1] in complaint.split('"'):
                    hint = nearest(token.value, words, close=True)
                    self.fail(f"Unexpected {token.value!r} in {what}.{hint}", token)
            self.fail(f"Cannot read {what}: {complaint}.", tokens[0])
        dotted = all(token.key == "." if index % 2 else token.is_name for index, token in enumerate(tokens))
        return Expression(sql, tokens[-1].value if dotted and tokens[-1].key not in ("NULL", "TRUE", "FALSE") else None)
