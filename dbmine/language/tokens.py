"""SQL text as tokens that remember their place, so that everything else can be passed on untouched."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import TokenError
from sqlglot.tokens import TokenType

from dbmine.errors import Error


class Kind(Enum):
    WORD = auto()
    QUOTED = auto()
    STRING = auto()
    NUMBER = auto()
    PARAMETER = auto()
    SYMBOL = auto()
    END = auto()


@dataclass(frozen=True)
class Token:
    kind: Kind
    value: str  # Without quotes. For a parameter, its name or number.
    start: int
    end: int

    @property
    def key(self) -> str:
        """What to match a keyword or symbol against. Quoted text matches neither."""
        return self.value.upper() if self.kind in (Kind.WORD, Kind.SYMBOL) else ""

    @property
    def is_name(self) -> bool:
        return self.kind in (Kind.WORD, Kind.QUOTED)


class _Tokenizer(DuckDB.Tokenizer):
    COMMANDS: ClassVar[set[TokenType]] = set()  # Otherwise SHOW and EXPLAIN swallow the rest of the statement.


_KINDS = {TokenType.IDENTIFIER: Kind.QUOTED, TokenType.NUMBER: Kind.NUMBER}


def tokenize(sql: str) -> list[Token]:
    """The tokens of `sql`, and then one of kind END."""
    try:
        scanned = _Tokenizer(dialect="duckdb").tokenize(sql)
    except TokenError:
        raise Error("The statement has a quote or a comment that is never closed.") from None
    tokens: list[Token] = []
    question_marks = 0
    for token in scanned:
        start, end = token.start, token.end + 1
        text, previous = sql[start:end], tokens[-1] if tokens else None
        kind = Kind.STRING if token.token_type.name.endswith("STRING") else _KINDS.get(token.token_type)
        follows = sql[previous.start : start] if previous and previous.end == start else ""
        if previous and ((follows == "$" and re.fullmatch(r"\w+", text)) or (follows == "?" and text.isdigit())):
            question_marks -= follows == "?"
            tokens[-1] = Token(Kind.PARAMETER, str(int(text)) if text.isdecimal() else text, previous.start, end)
        elif kind:
            tokens.append(Token(kind, token.text, start, end))
        elif text.startswith("?"):
            question_marks += 1
            tokens.append(Token(Kind.PARAMETER, str(question_marks), start, start + 1))
            if text != "?":  # sqlglot reads ?:: as one operator.
                tokens.append(Token(Kind.SYMBOL, text[1:], start + 1, end))
        elif re.match(r"\w|[^\x00-\x7f]", text):
            # sqlglot joins phrases such as ORDER BY.
            words = re.finditer(r"\S+", text)
            tokens += [Token(Kind.WORD, word[0], start + word.start(), start + word.end()) for word in words]
        else:
            tokens.append(Token(Kind.SYMBOL, text, start, end))
    return [*tokens, Token(Kind.END, "", len(sql), len(sql))]
