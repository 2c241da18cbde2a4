"""Frozen records. Dataclasses compile their methods at import, which a small run would notice."""

from abc import ABCMeta
from typing import Any, Self, dataclass_transform

import msgspec


class _RecordType(msgspec.StructMeta, ABCMeta):
    pass


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, metaclass=_RecordType, frozen=True, dict=True):
    """Equal to another of its class with equal fields. It may be abstract, and may cache properties."""

    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)
