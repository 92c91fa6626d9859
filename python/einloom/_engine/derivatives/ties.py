"""The part of a gradient that belongs to repeated or vanishing values.

The usual formulas divide by the gap between two values, or by a singular value. Where that is zero
to within rounding, the quotient's limit is not among the incoming gradients. It follows from them
for two kinds of loss, which show in the gradients of the two values:

- These are equal if the loss takes values and vectors apart, as with projectors and U Vh. The limit
  is 0.
- They are proportional to the diagonal of the vectors' own part if it takes U f(S) Vh. The limit is
  the rest of that part, in the same proportion.

Anything else is refused. No gradient is recorded here, and the largest value is scaled to 1.
"""

from typing import Any, NamedTuple

from einloom._engine.derivatives.algebra import ROUNDINGS_OF_A_TIE, Algebra, by_pair, diagonal

ADVICE = (
    "Use decompose with absorb, whose factors have a gradient at repeated values, and with a "
    "cutoff that drops zeros and does not part equal values"
)


class Resolution(NamedTuple):
    limits: Any  # of the quotients by a gap, and 0 where the values are apart
    is_tied: Any  # by pair: where those take their place
    is_first_order: Any  # by pair: where a limit has no derivative
    is_null_pair: Any  # where the quotient by a sum of singular values is 0
    is_null: Any  # likewise by one of them, for the left and the right vectors


class _Incoming:
    """The gradients that have come, and the sizes that their rounding errors follow."""

    def __init__(self, on: Algebra, values: Any, grad_values: Any, norms: Any, absorb: str) -> None:
        self.values, self.grads = values, on.widened(grad_values)
        self.absorb = absorb
        self.of_left, self.of_right, self.of_product = (norms[..., i, :] for i in range(3))
        self.rounding = on.rounding(values)
        self.tolerance = (self.rounding / ROUNDINGS_OF_A_TIE) ** 0.5
        self.scale = on.largest(on.xp.maximum(on.xp.amax(norms, -2), abs(self.grads)))
        self.is_used = on.xp.amax(norms, -2) > 0
        own = self.of_left + self.of_right + self.is_used * self.scale * abs(values)
        size = own[..., None, :] + abs(values)[..., None] * self.of_product[..., None, :]
        self.size = size + size.mT

    def is_noise(self, x: Any) -> Any:
        return abs(x) <= self.tolerance * self.size

    def cannot_divide_by(self, divisor: Any, size: Any) -> Any:
        """Tiny values are fine as divisors if the gradients that they divide are as tiny."""
        scale = self.scale if divisor.ndim == self.scale.ndim else self.scale[..., None]
        is_swamped = (abs(divisor) * scale <= self.rounding * size) & (size > 0)
        return (divisor == 0) | ((abs(divisor) <= self.rounding) & is_swamped)


def _limits(on: Algebra, incoming: _Incoming, part: Any) -> tuple[Any, Any]:
    """The limits if the values have gradients, and by pair whether they are certain."""
    scale = incoming.scale[..., None]
    first, second = (x / scale for x in by_pair(incoming.grads))
    own_first, own_second = (x / incoming.size for x in by_pair(diagonal(part).real))
    has_diagonal = abs(own_first) + abs(own_second) > incoming.tolerance
    are_equal = ~(abs(first - second) > incoming.tolerance)
    are_proportional = has_diagonal & (
        abs(first * own_second - second * own_first) <= incoming.tolerance
    )
    ratio = (first * own_first + second * own_second) / (own_first**2 + own_second**2)
    limits = ratio * part / incoming.size
    # With equal diagonals, both kinds of loss fit, so they must agree.
    is_zero = (
        incoming.is_noise(part)
        | (has_diagonal & ~are_proportional)
        | (are_proportional & (abs(limits) <= incoming.tolerance))
    )
    # Where f is 0, its vectors get no gradient at all.
    is_muted = (incoming.values == 0) | ~incoming.is_used.any(-1)[..., None]
    is_zero = is_zero & ~(is_muted & (incoming.grads != 0))[..., None]
    is_proportion = are_proportional & ~are_equal
    is_certain = is_proportion | (are_equal & (is_zero | (incoming.absorb != "none")))
    return on.xp.asarray(
        on.xp.where(is_proportion, limits * scale, 0), dtype=part.dtype
    ), is_certain


def _vanishing(
    on: Algebra, incoming: _Incoming, turn: Any, sides: list[bool]
) -> tuple[Any, Any, Any]:
    """Of an SVD: `is_null_pair`, `is_null`, and the values at which the gradient is open."""
    xp, values = on.xp, incoming.values
    # The factors of a zero say nothing of how the loss would take to a larger value.
    is_wanted = (values == 0) & (incoming.grads != 0)
    is_null_pair = incoming.cannot_divide_by(xp.add(*by_pair(values)), incoming.size)
    are_parted = xp.not_equal(*by_pair(incoming.is_used)) & xp.logical_and(*by_pair(values == 0))
    is_open_pair = is_null_pair & (
        ~incoming.is_noise(turn) | is_wanted[..., None] | (are_parted & (incoming.absorb != "none"))
    )
    if not on.is_complex(turn):
        is_open_pair = is_open_pair & ~on.identity(values)
    is_open = is_open_pair.any(-1)
    is_null = []
    for side, norm, has_rest in zip(
        ("left", "right"), (incoming.of_left, incoming.of_right), sides, strict=True
    ):
        is_null.append(incoming.cannot_divide_by(values, norm))
        misses_product = (incoming.of_product > 0) & (incoming.absorb != side)
        is_open = is_open | (is_null[-1] & ((norm > 0) | is_wanted | misses_product) & has_rest)
    return is_null_pair, xp.stack(is_null, -2), is_open


def without_ties(on: Algebra, values: Any, along: Any) -> Resolution:
    nowhere = on.xp.zeros_like(along, dtype=bool)
    for_sides = on.xp.stack([on.xp.zeros_like(values, dtype=bool)] * 2, -2)
    return Resolution(on.xp.zeros_like(along), nowhere, nowhere, nowhere, for_sides)


def _close_pairs(on: Algebra, values: Any) -> Any:
    return (abs(on.xp.subtract(*by_pair(values))) <= on.rounding(values)) & ~on.identity(values)


def has_ties(on: Algebra, values: Any, case: str) -> Any:
    has_zeros = (values <= on.rounding(values)).any() & case.startswith("svd")
    return _close_pairs(on, values).any() | has_zeros


def resolve(
    on: Algebra,
    values: Any,
    unit: Any,
    along_left: Any,
    along_right: Any,
    grad_values: Any,
    norms: Any,
    case: str,
) -> Resolution:
    """`case` has the method, the side that has absorbed the values, and flags."""
    method, absorb, *flags = case.split()
    result = without_ties(on, values, along_left)
    gaps = -on.xp.subtract(*by_pair(values))
    incoming = _Incoming(on, values, grad_values, norms, absorb)
    turn_left, turn_right = ((x - on.adjoint(x)) / 2 for x in (along_left, along_right))
    is_tied = _close_pairs(on, values) & incoming.cannot_divide_by(gaps, incoming.size)
    limits, is_certain = result.limits, on.xp.ones_like(is_tied)
    if "values" in flags:
        along = along_left + along_right
        limits, is_certain = _limits(on, incoming, (along + on.adjoint(along)) / 4)

    def refuse(is_open: Any, which: str) -> Any:
        what = f"the incoming gradients do not determine a gradient at the {which} values"
        # Gradients that are not finite pass through.
        return on.refuse(is_open & on.xp.isfinite(incoming.scale), values * unit, what, ADVICE)

    # A loss that tells the two vectors apart has no derivative.
    is_open = is_tied & ~(is_certain & incoming.is_noise(turn_left + turn_right - limits * gaps))
    limits = on.xp.where(is_tied, limits, 0) + refuse((is_open | is_open.mT).any(-1), "repeated")
    if method == "svd":
        sides = ["tall" in flags, "wide" in flags]
        is_null_pair, is_null, is_open = _vanishing(on, incoming, turn_left - turn_right, sides)
        limits = limits + refuse(is_open, "vanishing")
        result = result._replace(is_null_pair=is_null_pair, is_null=is_null)
    matters = incoming.is_used | (incoming.grads != 0) | (incoming.scale == 0)
    is_first_order = is_tied & matters[..., None] & ("values" in flags and absorb == "none")
    return result._replace(limits=limits, is_tied=is_tied, is_first_order=is_first_order)
