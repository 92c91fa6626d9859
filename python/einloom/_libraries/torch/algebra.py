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

from typing import Any, NamedTuple, NoReturn

import torch

from einloom._libraries.torch import operators

ROUNDINGS_OF_A_TIE = 64

_ADVICE = (
    "Use decompose with absorb, whose factors have a gradient at repeated values, and with a "
    "cutoff that drops zeros and does not part equal values"
)


class Resolution(NamedTuple):
    limits: torch.Tensor  # of the quotients by a gap
    is_tied: torch.Tensor  # by pair: where those take their place
    is_first_order: torch.Tensor  # by pair: where a limit has no derivative
    is_null_pair: torch.Tensor  # where the quotient by a sum of singular values is 0
    is_null: torch.Tensor  # likewise by one of them, for the left and the right vectors


def _by_pair(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return x[..., :, None], x[..., None, :]


def _fail(values: torch.Tensor, is_open: torch.Tensor, what: str, advice: str) -> NoReturn:
    """`is_open` marks values, like `values` in shape."""
    *entry, _ = is_open.nonzero()[0].tolist()
    places = is_open[tuple(entry)].nonzero().flatten().tolist()
    listed = ", ".join(f"{values[(*entry, i)].item():.9g} (at {i})" for i in places[:8])
    more = ", ..." if len(places) > 8 else ""
    where = f" of batch entry {tuple(entry)}" if entry else ""
    raise ValueError(f"{what} {listed}{more}{where}. {advice}")


class _Incoming:
    """The gradients that have come, and the sizes that their rounding errors follow."""

    def __init__(self, values: Any, grad_values: Any, norms: Any, absorb: str) -> None:
        self.values, self.grads = values, grad_values.double()
        self.absorb = absorb
        self.of_left, self.of_right, self.of_product = norms.unbind(-2)
        eps = torch.finfo(values.dtype).eps
        self.rounding, self.tolerance = ROUNDINGS_OF_A_TIE * eps, eps**0.5
        self.scale = torch.maximum(norms.amax(-2), self.grads.abs()).amax(-1, keepdim=True)
        self.is_used = norms.amax(-2) > 0
        own = self.of_left + self.of_right + self.is_used * self.scale * values.abs()
        size = own[..., None, :] + values.abs()[..., None] * self.of_product[..., None, :]
        self.size = size + size.mT

    def is_noise(self, x: torch.Tensor) -> torch.Tensor:
        return x.abs() <= self.tolerance * self.size

    def cannot_divide_by(self, divisor: torch.Tensor, size: torch.Tensor) -> torch.Tensor:
        """Tiny values are fine as divisors if the gradients that they divide are as tiny."""
        scale = self.scale if divisor.ndim == self.scale.ndim else self.scale[..., None]
        is_swamped = (divisor.abs() * scale <= self.rounding * size) & (size > 0)
        return (divisor == 0) | ((divisor.abs() <= self.rounding) & is_swamped)


def _limits(incoming: _Incoming, part: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The limits if the values have gradients, and by pair whether they are certain."""
    scale = incoming.scale[..., None]
    first, second = (x / scale for x in _by_pair(incoming.grads))
    own_first, own_second = (x / incoming.size for x in _by_pair(part.diagonal(0, -2, -1).real))
    has_diagonal = own_first.abs() + own_second.abs() > incoming.tolerance
    are_equal = ~((first - second).abs() > incoming.tolerance)
    are_proportional = has_diagonal & (
        (first * own_second - second * own_first).abs() <= incoming.tolerance
    )
    ratio = (first * own_first + second * own_second) / (own_first**2 + own_second**2)
    limits = ratio * part / incoming.size
    # With equal diagonals, both kinds of loss fit, so they must agree.
    is_zero = (
        incoming.is_noise(part)
        | (has_diagonal & ~are_proportional)
        | (are_proportional & (limits.abs() <= incoming.tolerance))
    )
    # Where f is 0, its vectors get no gradient at all.
    is_muted = (incoming.values == 0) | ~incoming.is_used.any(-1, keepdim=True)
    is_zero &= ~(is_muted & (incoming.grads != 0))[..., None]
    is_proportion = are_proportional & ~are_equal
    is_certain = is_proportion | (are_equal & (is_zero | (incoming.absorb != "none")))
    return torch.where(is_proportion, limits * scale, 0).to(part.dtype), is_certain


def _vanishing(
    incoming: _Incoming, turn: torch.Tensor, sides: list[bool]
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Of an SVD: `is_null_pair`, `is_null`, and the values at which the gradient is open."""
    values = incoming.values
    # The factors of a zero say nothing of how the loss would take to a larger value.
    is_wanted = (values == 0) & (incoming.grads != 0)
    is_null_pair = incoming.cannot_divide_by(torch.add(*_by_pair(values)), incoming.size)
    are_parted = torch.ne(*_by_pair(incoming.is_used)) & torch.logical_and(*_by_pair(values == 0))
    is_open_pair = is_null_pair & (
        ~incoming.is_noise(turn) | is_wanted[..., None] | (are_parted & (incoming.absorb != "none"))
    )
    if not turn.is_complex():
        is_open_pair.diagonal(0, -2, -1).fill_(False)
    is_open = is_open_pair.any(-1)
    is_null = []
    for side, norm, has_rest in zip(
        ("left", "right"), (incoming.of_left, incoming.of_right), sides, strict=True
    ):
        is_null.append(incoming.cannot_divide_by(values, norm))
        misses_product = (incoming.of_product > 0) & (incoming.absorb != side)
        is_open |= is_null[-1] & ((norm > 0) | is_wanted | misses_product) & has_rest
    return is_null_pair, torch.stack(is_null, -2), is_open


def _unresolved(values: torch.Tensor, along: torch.Tensor) -> Resolution:
    def nowhere(*shape: int) -> torch.Tensor:
        return values.new_zeros((*values.shape[:-1], *shape), dtype=torch.bool)

    rank = values.shape[-1]
    limits = along.new_zeros((*values.shape, rank))
    return Resolution(
        limits, nowhere(rank, rank), nowhere(rank, rank), nowhere(rank, rank), nowhere(2, rank)
    )


def _resolve(
    values: Any,
    unit: Any,
    along_left: Any,
    along_right: Any,
    grad_values: Any,
    norms: Any,
    case: str,
) -> tuple[torch.Tensor, ...]:
    """`case` has the method, the side that has absorbed the values, and flags."""
    method, absorb, *flags = case.split()
    result = _unresolved(values, along_left)
    rounding = ROUNDINGS_OF_A_TIE * torch.finfo(values.dtype).eps
    is_off_diagonal = ~torch.eye(values.shape[-1], dtype=torch.bool, device=values.device)
    gaps = -torch.sub(*_by_pair(values))
    is_close = (gaps.abs() <= rounding) & is_off_diagonal
    if not (is_close.any() | ((values <= rounding).any() & (method == "svd"))):
        return tuple(result)

    incoming = _Incoming(values, grad_values, norms, absorb)
    turn_left, turn_right = ((x - x.mH) / 2 for x in (along_left, along_right))
    is_tied = is_close & incoming.cannot_divide_by(gaps, incoming.size)
    limits, is_certain = result.limits, torch.ones_like(is_tied)
    if "values" in flags:
        along = along_left + along_right
        limits, is_certain = _limits(incoming, (along + along.mH) / 4)
    # A loss that tells the two vectors apart has no derivative.
    is_open = is_tied & ~(is_certain & incoming.is_noise(turn_left + turn_right - limits * gaps))
    # Gradients that are not finite pass through.
    is_finite = incoming.scale.isfinite()
    if (is_open := (is_open | is_open.mT).any(-1) & is_finite).any():
        what = "the incoming gradients do not determine a gradient at the repeated values"
        _fail(values * unit, is_open, what, _ADVICE)
    matters = incoming.is_used | (incoming.grads != 0) | (incoming.scale == 0)
    is_first_order = is_tied & matters[..., None] & ("values" in flags and absorb == "none")
    result = result._replace(
        limits=limits.contiguous(), is_tied=is_tied, is_first_order=is_first_order
    )
    if method == "svd":
        sides = ["tall" in flags, "wide" in flags]
        is_null_pair, is_null, is_open = _vanishing(incoming, turn_left - turn_right, sides)
        if (is_open := is_open & is_finite).any():
            what = "the incoming gradients do not determine a gradient at the vanishing values"
            _fail(values * unit, is_open, what, _ADVICE)
        result = result._replace(is_null_pair=is_null_pair, is_null=is_null)
    return tuple(result)


def _resolve_under_vmap(info: Any, in_dims: Any, *arguments: Any) -> Any:
    *tensors, case = arguments
    return resolve(*operators.batch_first(info, in_dims, *tensors), case), (0,) * 5


# An operator may branch on its data, also where the backward pass is traced or batched.
resolve = operators.define(
    "resolve_ties(Tensor values, Tensor unit, Tensor along_left, Tensor along_right, "
    "Tensor grad_values, Tensor norms, str case) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    _resolve,
    lambda values, unit, along, *rest: tuple(_unresolved(values, along)),
    _resolve_under_vmap,
)


def _refuse(is_open: torch.Tensor, values: torch.Tensor, what: str, advice: str) -> torch.Tensor:
    if is_open.any():
        _fail(values, is_open, what, advice)
    return values.new_zeros(())


def _refuse_under_vmap(info: Any, in_dims: Any, *arguments: Any) -> Any:
    return refuse(*operators.batch_first(info, in_dims, *arguments[:2]), *arguments[2:]), None


# Its result, a zero, is added to the gradient so that no compiler drops the check.
refuse = operators.define(
    "refuse_values(Tensor is_open, Tensor values, str what, str advice) -> Tensor",
    _refuse,
    lambda is_open, values, *texts: values.new_zeros(()),
    _refuse_under_vmap,
)


class FirstOrderOnly(torch.autograd.Function):
    """Passes a matrix on, and raises if a gradient comes back to any marked pair of values."""

    generate_vmap_rule = True

    @staticmethod
    def forward(matrix: Any, is_marked: Any, values: Any) -> Any:
        return matrix.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        is_marked, values = ctx.saved_tensors
        is_reached = (grads[0] != 0) & is_marked
        what = "the incoming gradients do not determine a second derivative at the repeated values"
        zero = refuse(is_reached.any(-1) | is_reached.any(-2), values, what, _ADVICE)
        return grads[0] + zero, None, None
