"""One page of a query's rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from selfplay_league.wire.leagues import Page

Row = TypeVar("Row")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Window:
    limit: int = 100
    cursor: int = 0

    def by_key(
        self,
        session: Session,
        query: Select[Row],
        key: InstrumentedAttribute[int],
        view: Callable[[Row], Item],
    ) -> Page[Item]:
        """The rows after the one whose `key` is the cursor. New rows never shift a page."""
        query = query.where(key > self.cursor).order_by(key).limit(self.limit + 1)
        rows = session.scalars(query).all()
        last = getattr(rows[self.limit - 1], key.key) if len(rows) > self.limit else None
        return Page(items=[view(row) for row in rows[: self.limit]], next=last and str(last))

    def of_list(self, items: Sequence[Item]) -> Page[Item]:
        end = self.cursor + self.limit
        return Page(items=list(items[self.cursor : end]), next=str(end) if items[end:] else None)

    def by_place(
        self, session: Session, query: Select[Row], view: Callable[[int, Row], Item]
    ) -> Page[Item]:
        """The rows after the cursor's place in an ordered query. `view` gets each one's place."""
        rows: Any = session.scalars(query.offset(self.cursor).limit(self.limit + 1)).all()
        items = [view(place, row) for place, row in enumerate(rows[: self.limit], self.cursor + 1)]
        return Page(items=items, next=str(self.cursor + self.limit) if rows[self.limit :] else None)
