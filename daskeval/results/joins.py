"""What a join met."""

from daskeval.record import Record

JOIN_COUNTS = ("matched", "unmatched", "duplicates", "unused", "immature")  # those that a gate can test
ROW_COUNTS = ("rows", "dropped", *JOIN_COUNTS)  # a gate can test these, though they are no metrics


class JoinCounts(Record, kw_only=True):
    """The counts of one joined table, and of the rows that reached it."""

    name: str  # `join`, `join2`...
    table: str
    keys: int  # the table's distinct ones
    matched: int
    unmatched: int
    duplicates: int  # the table's rows beyond a key's first
    unused: int  # keys that no row took
    immature: int  # rows left out, as their match may be yet to come
    null_keys: int  # the table's rows that have no key
    keeps_unmatched: bool
