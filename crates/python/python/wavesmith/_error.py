"""The exception of the package."""

from typing import Literal

Kind = Literal["invalid", "unsupported", "limit", "options", "fault", "internal"]


class Error(Exception):
    """An input that was refused, or a kernel that broke a rule of the hardware.

    `line` and `column` count from 1. `offset` counts bytes from 0: of the input, or for a fault of the loaded object.
    If `library` names one, they count in that library. In bitcode, `symbol` is the function or variable at that
    offset, or empty if there is none.
    """

    __module__ = "wavesmith"

    def __init__(
        self,
        kind: Kind,
        message: str,
        line: int | None = None,
        column: int | None = None,
        offset: int | None = None,
        help: str | None = None,
        library: str | None = None,
        symbol: str | None = None,
    ) -> None:
        # With all arguments, so that it can be pickled out of a worker process.
        super().__init__(kind, message, line, column, offset, help, library, symbol)
        self.kind = kind
        self.message = message
        self.line = line
        self.column = column
        self.offset = offset
        self.help = help
        self.library = library
        self.symbol = symbol

    def __str__(self) -> str:
        text = f"{self.message}; {self.help}" if self.help else self.message
        if self.line is not None:
            text = f"line {self.line}, column {self.column}: {text}"
        elif self.symbol is not None:
            text = (f"`@{self.symbol}`, " if self.symbol else "") + f"byte {self.offset}: {text}"
        elif self.offset is not None and self.kind != "fault":
            text = f"word {self.offset // 4}: {text}"
        return text if self.library is None else f"{self.library}: {text}"
