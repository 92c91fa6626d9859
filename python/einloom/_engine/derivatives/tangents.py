"""Forward mode. It cannot see how a vector will be used, so one of a repeated value gets NaN."""

import math
from typing import Any

from einloom._engine.derivatives.algebra import Algebra, by_pair, diagonal
from einloom._engine.derivatives.factors import Derived, Kind


def tangents(on: Algebra, kind: Kind, factors: Derived, change: Any) -> Derived:
    """Of the factors, given that of the matrices."""
    left, values, right, _ = factors
    rank = min(change.shape[-2:])
    u = on.part(left, -1, 0, rank)
    if kind.method == "qr":
        of_q, of_r = _of_qr(on, u, on.part(right, -2, 0, rank), change)
        return Derived(_filled(on, of_q, left, -1, math.nan), None, _filled(on, of_r, right, -2, 0))
    if kind.method == "eigh":
        return _of_eigh(on, kind, u, values, change)
    found = _of_svd(on, kind, (u, values, on.part(on.adjoint(right), -1, 0, rank)), change)
    if kind.takes_roots:
        factors_of_roots = _reciprocal(on, on.xp.ones_like(values), values == 0)
        by_row, by_column = by_pair(factors_of_roots)
        found = found._replace(right=found.right * by_row, product=found.product * by_column)
    return found._replace(
        left=_filled(on, found.left, left, -1, math.nan),
        right=_filled(on, found.right, right, -2, math.nan),
    )


def _filled(on: Algebra, thin: Any, full: Any, mode: int, value: float) -> Any:
    rank = thin.shape[mode]
    if full.shape[mode] == rank:
        return thin
    rest = on.xp.full_like(on.part(full, mode, rank, full.shape[mode] - rank), value)
    return on.joined([thin, on.xp.zeros_like(on.part(thin, mode, 0, 1)) + rest], mode)


def _of_qr(on: Algebra, q: Any, r: Any, change: Any) -> tuple[Any, Any]:
    xp, rank = on.xp, q.shape[-1]
    square = on.part(r, -1, 0, rank)
    row, column = on.rows_and_columns(square)
    is_free = on.free_pivots(square)
    regular = xp.where(is_free[..., None] & (row == column), 1, square)
    solved = on.over_triangle(on.part(change, -1, 0, rank), regular, is_upper=True)
    solved = (
        solved
        * _reciprocal(on, xp.ones_like(diagonal(r).real), is_free.cumsum(-1) > 0)[..., None, :]
    )
    along = on.adjoint(q) @ solved
    below = xp.where(row > column, along, 0)
    if on.is_complex(q):
        below = below + xp.where(row == column, along / 2, 0)
    turn = below - on.adjoint(below)
    of_q = q @ turn if q.shape[-2] == rank else q @ (turn - along) + solved
    of_r = on.adjoint(q) @ change - turn @ r
    return of_q, xp.where(row <= on.indices(r.shape[-1], r), of_r, 0)


def _reciprocal(on: Algebra, divisor: Any, is_vanishing: Any) -> Any:
    return on.xp.where(is_vanishing, math.nan, 1 / on.xp.where(is_vanishing, 1, divisor))


def _over(on: Algebra, x: Any, divisor: Any, unit: Any, is_left_out: Any = None) -> Any:
    """The divisor is a gap between values, a sum of them, or one itself."""
    scaled = divisor / unit[..., None]
    factor = _reciprocal(on, scaled, abs(scaled) <= on.rounding(scaled))
    if is_left_out is not None:
        factor = on.xp.where(is_left_out, 0, factor)
    return x / unit[..., None] * factor


def _phases(on: Algebra, u: Any, of_u: Any) -> Any:
    """The factors that keep the leading entries real, as a row."""
    if not on.is_complex(u):
        return 0
    return -1j * on.quotient(of_u.imag, u.real, ~on.leading_entries(u)).sum(-2)[..., None, :]


def _of_eigh(on: Algebra, kind: Kind, u: Any, values: Any, change: Any) -> Derived:
    along = on.adjoint(u) @ ((change + on.adjoint(change)) / 2) @ u
    first, second = by_pair(values)
    of_u = u @ _over(on, along, second - first, on.unit_of(values), on.identity(values))
    of_u = of_u + u * _phases(on, u, of_u)
    of_values = diagonal(along).real
    product = None if kind.side == "none" else of_u * second + u * of_values[..., None, :]
    return Derived(of_u, of_values, None, product)


def _of_svd(on: Algebra, kind: Kind, factors: tuple[Any, Any, Any], change: Any) -> Derived:
    u, values, v = factors
    unit, identity = on.unit_of(values), on.identity(values)
    first, second = by_pair(values)
    times_v, times_u = change @ v, on.adjoint(change) @ u
    along = on.adjoint(u) @ times_v
    common = _over(on, (along + on.adjoint(along)) / 2, second - first, unit, identity)
    skew = (along - on.adjoint(along)) / 2
    opposite = _over(on, skew, second + first, unit, None if on.is_complex(u) else identity)
    turn_u, turn_v = common + opposite, common - opposite
    of_u, of_v = u @ turn_u, v @ turn_v
    if u.shape[-2] > u.shape[-1]:
        of_u = of_u + _over(on, times_v - u @ along, second, unit)
    if v.shape[-2] > v.shape[-1]:
        of_v = of_v + _over(on, times_u - v @ on.adjoint(along), second, unit)
    phases = _phases(on, u, of_u)
    product = None
    if kind.side != "none":
        direct, own, turn = (times_v, u, turn_v) if kind.side == "left" else (times_u, v, turn_u)
        product = direct + (own * second) @ turn + own * second * phases
    return Derived(of_u + u * phases, diagonal(along).real, on.adjoint(of_v + v * phases), product)
