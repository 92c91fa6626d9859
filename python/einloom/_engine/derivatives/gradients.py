"""Reverse mode, with PyTorch's convention for complex gradients.

A gradient of None means that the loss does not use that factor.
"""

from typing import Any

from einloom._engine.derivatives.algebra import Algebra, diagonal
from einloom._engine.derivatives.factors import Derived, Kind
from einloom._engine.derivatives.ties import Resolution


def gradient(on: Algebra, kind: Kind, factors: Derived, grads: Derived) -> Any:
    """Of the matrices. At least one factor has a gradient."""
    left, values, right, _ = factors
    if kind.method == "qr":
        return _of_qr(on, left, right, grads.left, grads.right)
    rank = values.shape[-1]
    u = on.part(left, -1, 0, rank)
    v = on.part(on.adjoint(right), -1, 0, rank) if kind.method == "svd" else u
    grad_u, grad_v = (_leading_columns(on, x, rank) for x in (grads.left, on.adjoint(grads.right)))
    return _of_spectrum(on, kind, (u, values, v), (grad_u, grads.values, grad_v, grads.product))


def refuse_roots_of_zeros(on: Algebra, values: Any) -> Any:
    what = "absorb takes roots, which have no derivative at the vanishing values"
    advice = 'Drop them with a cutoff, or absorb them on the "left" or the "right"'
    return on.refuse(values == 0, on.constant(values), what, advice)


def _total(*terms: Any) -> Any:
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def _column_norms(on: Algebra, x: Any, like: Any) -> Any:
    if x is None:
        return on.widened(on.xp.zeros_like(like))
    sizes = on.widened(abs(on.constant(x)))
    unit = on.unit_of(sizes, -2)
    return on.xp.sqrt(((sizes / unit) ** 2).sum(-2)) * unit.sum(-2)


def _leading_columns(on: Algebra, grad: Any, rank: int) -> Any:
    """Refuses a loss that depends on the others."""
    if grad is None or grad.shape[-1] == rank:
        return grad
    norms = _column_norms(on, grad, grad)
    is_beyond = on.indices(grad.shape[-1], grad) >= rank
    what = "the vectors that only complete a basis have no gradient, but got ones of the sizes"
    zero = on.refuse((norms != 0) & is_beyond, norms, what, "Leave them out of the loss")
    return on.part(grad, -1, 0, rank) + zero


def _of_qr(on: Algebra, q: Any, r: Any, grad_q: Any, grad_r: Any) -> Any:
    xp, adjoint = on.xp, on.adjoint
    rank = min(q.shape[-2], r.shape[-1])
    q, r = on.part(q, -1, 0, rank), on.part(r, -2, 0, rank)
    grad_q = xp.zeros_like(q) if grad_q is None else _leading_columns(on, grad_q, rank)
    grad_r = xp.zeros_like(r) if grad_r is None else on.part(grad_r, -2, 0, rank)
    square, grad_square = (on.part(x, -1, 0, rank) for x in (r, grad_r))
    rest, grad_rest = (on.part(x, -1, rank, r.shape[-1] - rank) for x in (r, grad_r))
    grad_q = grad_q + q @ (rest @ adjoint(grad_rest))

    # A column that the earlier ones span leaves its vector free, and with it all later ones.
    pivots, is_free = on.constant(diagonal(square).real), on.free_pivots(square)
    is_used = (
        _column_norms(on, grad_q, pivots) + _column_norms(on, adjoint(grad_square), pivots) > 0
    )
    is_open = is_free & (xp.flip(xp.flip(is_used, (-1,)).cumsum(-1), (-1,)) > 0)
    if q.shape[-2] == rank and not on.is_complex(q):
        # The last vector of a real basis has only a sign to choose.
        is_open = is_open & (on.indices(rank, q) != rank - 1)
    what = "the gradient of a QR needs full rank, but R's diagonal has the vanishing values"
    zero = on.refuse(is_open, pivots, what, "Use an SVD, with decompose and absorb")

    # Of dQ = Q W + (I - Q Q^H) dA / R, the first term is fixed by the part of Q^H dA / R below the
    # diagonal.
    row, column = on.rows_and_columns(square)
    along = adjoint(q) @ grad_q
    turn = along - grad_square @ adjoint(square)
    turn = turn - adjoint(turn)
    inner = q @ (xp.where(row > column, turn, 0) + xp.where(row == column, turn / 2, 0))
    if q.shape[-2] > rank:
        inner = inner + grad_q - q @ along
    regular = xp.where(is_free[..., None] & (row == column), 1, square)
    first = on.over_triangle(inner, adjoint(regular), is_upper=False)
    return on.joined([first + q @ grad_square, q @ grad_rest], -1) + zero


def _of_spectrum(
    on: Algebra, kind: Kind, factors: tuple[Any, Any, Any], grads: tuple[Any, Any, Any, Any]
) -> Any:
    """Of A = U diag(S) V^H, given the gradients of U, S, V and the product.

    The product is taken as A V or A^H U, in which form it has a gradient at equal values. For an
    eigh, V is U and has no gradient of its own.
    """
    xp, adjoint = on.xp, on.adjoint
    u, values, v = factors
    grad_u, grad_values, grad_v, grad_product = grads
    plain = None if grad_values is None else (u * grad_values[..., None, :]) @ adjoint(v)
    if grad_u is grad_v is grad_product is None:
        return plain
    # Only the scale of the gradients of the vectors follows that of the values.
    unit = on.unit_of(values)
    s = values / unit
    grad_u, grad_v = (None if x is None else x / unit[..., None] for x in (grad_u, grad_v))

    along_u = None if grad_u is None else adjoint(u) @ grad_u
    along_v = None if grad_v is None else adjoint(v) @ grad_v
    through = direct = None
    if grad_product is not None and kind.side == "left":
        through, direct = s[..., None] * (adjoint(u) @ grad_product), grad_product @ adjoint(v)
    elif grad_product is not None:
        through, direct = s[..., None] * (adjoint(v) @ grad_product), u @ adjoint(grad_product)
    if on.is_complex(u):
        phases = -1j * diagonal(_total(along_u, along_v, through)).imag[..., None, :]
        of_phases = on.quotient(phases, u.real, ~on.leading_entries(u))
        grad_u, along_u = _total(grad_u, of_phases), _total(along_u, adjoint(u) @ of_phases)
    nothing = xp.zeros_like(_total(along_u, along_v, through))
    moves_v = kind.side == "left" and kind.method == "svd"
    left = _total(nothing, along_u, None if moves_v else through)
    right = _total(nothing, along_v, through if moves_v else None)

    rank = s.shape[-1]
    flags = {
        "values": grad_values is not None,
        "tall": u.shape[-2] > rank,
        "wide": v.shape[-2] > rank,
    }
    norms = xp.stack([_column_norms(on, x, s) for x in (grad_u, grad_v, grad_product)], -2)
    case = " ".join([kind.method, kind.side, *(flag for flag, is_set in flags.items() if is_set)])
    given = xp.zeros_like(s) if grad_values is None else grad_values
    ties = Resolution(*on.resolve(s, unit, left, right, given, norms, case))
    turn_u, turn_v = ((x - adjoint(x)) / 2 for x in (left, right))
    gaps = s[..., None, :] - s[..., None]
    inner = on.quotient(turn_u + turn_v, gaps, ties.is_tied | on.identity(s)) + ties.limits
    inner = on.first_order_only(inner, ties.is_first_order, on.constant(values))
    if kind.method == "eigh":
        direct = None if direct is None else (direct + adjoint(direct)) / 2
        return _total(u @ inner @ adjoint(u), plain, direct)

    inner = inner + on.quotient(turn_u - turn_v, s[..., None, :] + s[..., None], ties.is_null_pair)
    beside_u = beside_v = None
    if flags["tall"] and grad_u is not None:
        beside_u = on.quotient(grad_u - u @ along_u, s[..., None, :], ties.is_null[..., :1, :])
    if flags["wide"] and grad_v is not None:
        beside_v = u @ adjoint(
            on.quotient(grad_v - v @ along_v, s[..., None, :], ties.is_null[..., 1:, :])
        )
    return _total(_total(u @ inner, beside_u) @ adjoint(v), beside_v, plain, direct)
