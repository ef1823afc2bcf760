"""What reading a recording has to tell the user."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from oscdesign.errors import InputError


@dataclass
class Diagnostics:
    """Each step adds to these, so that nothing is left out silently."""

    dropped: dict[str, str] = field(default_factory=dict)  # name to reason
    remarks: list[str] = field(default_factory=list)
    named: bool = False  # whether the user chose the channels

    def drop(self, name: str, reason: str) -> None:
        """A channel that the user chose is never left out behind their back."""
        if self.named:
            raise InputError(f"`columns` includes {name!r}, but {reason}: leave it out")
        self.dropped[name] = reason

    def no_rhythm(self, cause: str) -> InputError:
        reasons = [f"{name!r}: {reason}" for name, reason in self.dropped.items()]
        more = f"; and {len(reasons) - 3} more" if len(reasons) > 3 else ""
        detail = f" (dropped {'; '.join(reasons[:3])}{more})" if reasons else ""
        return InputError(f"{cause}, so there is no rhythm to fit{detail}")


def listed(names: Collection[str]) -> str:
    shown = ", ".join(map(repr, list(names)[:6]))
    return shown if len(names) <= 6 else f"{shown} and {len(names) - 6} more"


def dropped_lines(dropped: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in dropped.items():
        by_reason[reason].append(name)
    return [
        f"Dropped {listed(names)}: {reason if len(names) == 1 else 'each' + reason[2:]}."
        for reason, names in by_reason.items()
    ]
