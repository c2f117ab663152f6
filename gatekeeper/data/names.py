"""The column names that a policy uses, and how a table's own names are matched to them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from gatekeeper.errors import GateError, Key
from gatekeeper.spec.data import DataSpec
from gatekeeper.text import folded, listing, quote


def words(name: str) -> list[str]:
    """The words of `SalePrice`, `sale_price` or `sale.price2`, in lower case."""
    return [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def matching(columns: Iterable[str], pattern: str) -> list[str]:
    """The columns that a name or a glob stands for. A name such as `size[cm]` is a name first."""
    columns, plain = list(columns), folded(pattern)
    return (
        [column for column in columns if column == pattern]
        or [column for column in columns if folded(column) == plain]
        or [column for column in columns if fnmatchcase(folded(column), plain)]
    )


@dataclass(frozen=True)
class PolicyNames:
    spec: DataSpec
    named: Sequence[str] = ()

    @cached_property
    def literal(self) -> tuple[str, ...]:
        """Every name written in full, the roles first."""
        spec = self.spec
        listed = [name for name in (*spec.features, *spec.drop) if not {"*", "?"} & set(name)]
        return tuple(dict.fromkeys([*spec.roles.values(), *listed, *spec.types, *self.named]))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The policy's first spelling of each folded name."""
        return {folded(name): name for name in reversed(self.literal)}

    @cached_property
    def _not_plain(self) -> set[str]:
        spec = self.spec
        return {folded(name) for name in (*spec.types, spec.group, spec.entity, spec.time) if name}

    def respell(self, header: Sequence[str], source: str, key: Key) -> list[str]:
        """The header in the policy's spelling."""
        if repeated := [name for name, times in Counter(header).items() if times > 1]:
            raise GateError(f"{source} has a duplicate column name: {listing(repeated)}. Rename or remove one.", key)
        renamed = {}
        for plain, spelling in self.spellings.items():
            if spelling in header:
                continue
            matches = [name for name in header if folded(name) == plain and name not in self.literal]
            if len(matches) > 1:
                raise GateError(
                    f"{quote(spelling)} could be {listing(matches)} in {source}. Spell it exactly as one of them.", key
                )
            renamed.update(dict.fromkeys(matches, spelling))
        return [renamed.get(name, name) for name in header]

    def as_written(self, column: str) -> bool:
        """Whether the policy may read the column's cells as other than the numbers that they seem to be."""
        everywhere = bool(self.spec.missing) or self.spec.decimal == ","
        return everywhere or (bool(self._not_plain) and folded(column) in self._not_plain)

    def uses(self, column: str) -> bool:
        """Whether the column's values can bear on the verdict."""
        if column in self.spec.roles.values():
            return True
        if any(matching([column], pattern) for pattern in self.spec.drop):
            return False
        return self.spec.prepare is not None or any(matching([column], pattern) for pattern in self.spec.features)
