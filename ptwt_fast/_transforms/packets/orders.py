"""The orders in which a stack may hold its bands.

After L levels along d axes there are 2^(dL) bands. A band's *path* along an axis has one bit per
level, the first level's foremost, which is 1 for high-pass. Its index is

* in ``"natural"`` order: one digit per level, the first level's foremost. A digit is the number of
  that level's band, which has a bit for each axis;
* in ``"freq"`` order: the place of each path in the Gray code, axis by axis.

The layers vary the natural order. They spell theirs as the level whose digit is foremost, and the
key of the band that has each digit, with a minus if it changes its sign: ``"last:aa,da,ad,-dd"``.
Exported programs store that text, so it never changes.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

from ..._cascade.containers import band_keys

ORDERS: Final = ("natural", "freq")


class BandOrder(NamedTuple):
    """The natural order or a variation of it. The tuples have an entry for each digit."""

    bands: tuple[int, ...]
    negated: tuple[bool, ...]
    last_level_first: bool


def band_order(keys: Sequence[str], axis_count: int, *, last_level_first: bool) -> BandOrder:
    """Checks that ``keys`` has each key of ``dwtn`` once, with or without a minus."""
    known = band_keys(axis_count)
    plain = [key[1:] if key.startswith("-") else key for key in keys]
    if sorted(plain) != known:
        wrong = [key for key, bare in zip(keys, plain, strict=True) if bare not in known]
        missing = [key for key in known if key not in plain]
        fault = (
            f"{wrong[0]!r} is no such key"
            if wrong
            else f"{missing[0]!r} is missing"
            if missing
            else "a key is repeated"
        )
        raise ValueError(
            f"bands must have each of the keys {tuple(known)} once, in any order and with or "
            f"without a minus in front; got {tuple(keys)}, where {fault}"
        )
    bands = tuple([known.index(key) for key in plain])
    return BandOrder(bands, tuple([key.startswith("-") for key in keys]), last_level_first)


def write_order(order: BandOrder, axis_count: int) -> str:
    known = band_keys(axis_count)
    pairs = zip(order.bands, order.negated, strict=True)
    keys = [("-" if is_negated else "") + known[band] for band, is_negated in pairs]
    return ("last:" if order.last_level_first else "first:") + ",".join(keys)


def read_order(text: str, axis_count: int) -> BandOrder:
    """The inverse of ``write_order``. Frequency order is a rearrangement of the natural one."""
    if text in ORDERS:
        return BandOrder(tuple(range(2**axis_count)), (False,) * 2**axis_count, False)
    if not text.startswith(("first:", "last:")):
        raise ValueError(f"order must be one of {ORDERS} or that of a layer, got {text!r}")
    foremost, keys = text.split(":", 1)
    return band_order(keys.split(","), axis_count, last_level_first=foremost == "last")
