"""Gradients of the factorizations, in PyTorch's own operations so that they have gradients too.

A gradient of None means that the loss does not use that factor.
"""

from typing import Any

import torch

from einloom._libraries.torch.ties import (
    ROUNDINGS_OF_A_TIE,
    FirstOrderOnly,
    Resolution,
    refuse,
    resolve,
)


def _adjoint(x: Any) -> Any:
    # The vmap of batched gradients has no rule for mH.
    return None if x is None else x.transpose(-2, -1).conj()


def _total(*terms: Any) -> Any:
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def _diagonal(x: torch.Tensor) -> torch.Tensor:
    return x.diagonal(0, -2, -1)


def _identity(x: torch.Tensor) -> torch.Tensor:
    return torch.eye(x.shape[-1], dtype=torch.bool, device=x.device)


def _quotient(x: torch.Tensor, divisor: torch.Tensor, is_left_out: torch.Tensor) -> torch.Tensor:
    return torch.where(is_left_out, 0, x / torch.where(is_left_out, 1, divisor))


def _column_norms(x: Any, like: torch.Tensor) -> torch.Tensor:
    if x is None:
        return torch.zeros_like(like, dtype=torch.float64)
    with torch.no_grad():
        return x.abs().double().square().sum(-2).sqrt()


def leading_columns(grad: Any, rank: int) -> Any:
    """Raises if the loss depends on the others."""
    if grad is None or grad.shape[-1] == rank:
        return grad
    norms = _column_norms(grad, grad)
    is_beyond = torch.arange(grad.shape[-1], device=grad.device) >= rank
    what = "the vectors that only complete a basis have no gradient, but got ones of the sizes"
    zero = refuse((norms != 0) & is_beyond, norms, what, "Leave them out of the loss")
    return grad[..., :rank] + zero


def refuse_roots_of_zeros(values: torch.Tensor) -> Any:
    what = "absorb takes roots, which have no derivative at the vanishing values"
    advice = 'Drop them with a cutoff, or absorb them on the "left" or the "right"'
    return refuse(values == 0, values.detach(), what, advice)


def of_qr(q: Any, r: Any, grad_q: Any, grad_r: Any) -> Any:
    rank = min(q.shape[-2], r.shape[-1])
    grad_q, q, r = leading_columns(grad_q, rank), q[..., :rank], r[..., :rank, :]
    grad_q = torch.zeros_like(q) if grad_q is None else grad_q
    grad_r = torch.zeros_like(r) if grad_r is None else grad_r.narrow(-2, 0, rank)
    square, grad_square = r.narrow(-1, 0, rank), grad_r.narrow(-1, 0, rank)
    rest, grad_rest = (x.narrow(-1, rank, r.shape[-1] - rank) for x in (r, grad_r))
    grad_q = grad_q + q @ (rest @ _adjoint(grad_rest))

    # A column that the earlier ones span leaves its vector free, and with it all later ones.
    pivots = _diagonal(square).real.detach()
    rounding = ROUNDINGS_OF_A_TIE * torch.finfo(pivots.dtype).eps
    is_free = pivots <= rounding * square.detach().abs().sum(-2) / rank**0.5
    is_used = _column_norms(grad_q, pivots) + _column_norms(_adjoint(grad_square), pivots) > 0
    is_open = is_free & (is_used.flip(-1).cumsum(-1).flip(-1) > 0)
    if q.shape[-2] == rank and not q.is_complex():
        # The last vector of a real basis has only a sign to choose.
        is_last = torch.arange(rank, device=q.device) == rank - 1
        is_open = is_open & ~is_last
    what = "the gradient of a QR needs full rank, but R's diagonal has the vanishing values"
    zero = refuse(is_open, pivots, what, "Use an SVD, with decompose and absorb")
    square = torch.where(is_free[..., None] & _identity(square), 1, square)

    # Of dQ = Q W + (I - Q Q^H) dA / R, the first term is fixed by the part of Q^H dA / R below the
    # diagonal.
    along = _adjoint(q) @ grad_q
    turn = along - grad_square @ _adjoint(r.narrow(-1, 0, rank))
    turn = turn - _adjoint(turn)
    below = torch.ones_like(_identity(square)).tril(-1)
    inner = q @ (torch.where(below, turn, 0) + torch.where(_identity(square), turn / 2, 0))
    if q.shape[-2] > rank:
        inner = inner + grad_q - q @ along
    first = torch.linalg.solve_triangular(_adjoint(square), inner, upper=False, left=False)
    return torch.cat([first + q @ grad_square, q @ grad_rest], -1) + zero


def _gradient_of_phases(left: torch.Tensor, along: torch.Tensor) -> torch.Tensor:
    """Each phase follows the entry of its left vector that the convention makes real."""
    size = left.detach().abs()
    is_candidate = (size >= 0.98 * size.amax(-2, keepdim=True)) & (left.imag == 0)
    is_lead = is_candidate & (is_candidate.cumsum(-2) == 1)
    return _quotient(-1j * _diagonal(along).imag[..., None, :], left.real, ~is_lead)


def of_spectrum(
    method: str, absorb: str, factors: tuple[Any, Any, Any], grads: tuple[Any, Any, Any, Any]
) -> Any:
    """Of A = U diag(S) V^H, given the gradients of U, S, V and of the product that `absorb` names.

    That is A V for "left" and A^H U for "right", in which form it has a gradient at equal values.
    For an eigh, V is U and has no gradient of its own.
    """
    u, values, v = factors
    grad_u, grad_values, grad_v, grad_product = grads
    # Only the scale of the gradients of the vectors follows that of the values.
    unit = values.detach().abs().amax(-1, keepdim=True)
    unit = torch.where(unit > 0, unit, 1)
    s = values / unit
    grad_u, grad_v = (None if x is None else x / unit[..., None] for x in (grad_u, grad_v))
    plain = None if grad_values is None else (u * grad_values[..., None, :]) @ _adjoint(v)
    if grad_u is grad_v is grad_product is None:
        return plain

    along_u = None if grad_u is None else _adjoint(u) @ grad_u
    along_v = None if grad_v is None else _adjoint(v) @ grad_v
    through = direct = None
    if grad_product is not None and absorb == "left":
        through, direct = s[..., None] * (_adjoint(u) @ grad_product), grad_product @ _adjoint(v)
    elif grad_product is not None:
        through, direct = s[..., None] * (_adjoint(v) @ grad_product), u @ _adjoint(grad_product)
    if u.is_complex():
        of_phases = _gradient_of_phases(u, _total(along_u, along_v, through))
        grad_u, along_u = _total(grad_u, of_phases), _total(along_u, _adjoint(u) @ of_phases)
    nothing = torch.zeros_like(_total(along_u, along_v, through))
    moves_v = absorb == "left" and method == "svd"
    left = _total(nothing, along_u, None if moves_v else through)
    right = _total(nothing, along_v, through if moves_v else None)

    rank = s.shape[-1]
    flags = {
        "values": grad_values is not None,
        "tall": u.shape[-2] > rank,
        "wide": v.shape[-2] > rank,
    }
    norms = [_column_norms(x, s) for x in (grad_u, grad_v, grad_product)]
    case = " ".join([method, absorb, *(flag for flag, is_set in flags.items() if is_set)])
    given = torch.zeros_like(s) if grad_values is None else grad_values
    with torch.no_grad():
        ties = Resolution(*resolve(s, unit, left, right, given, torch.stack(norms, -2), case))
    turn_u, turn_v = ((x - _adjoint(x)) / 2 for x in (left, right))
    inner = _quotient(turn_u + turn_v, s[..., None, :] - s[..., None], ties.is_tied | _identity(s))
    inner = inner + torch.where(ties.is_tied, ties.limits, 0)
    if inner.requires_grad:
        inner = FirstOrderOnly.apply(inner, ties.is_first_order, values.detach())
    if method == "eigh":
        direct = None if direct is None else (direct + _adjoint(direct)) / 2
        return _total(u @ inner @ _adjoint(u), plain, direct)

    inner = inner + _quotient(turn_u - turn_v, s[..., None, :] + s[..., None], ties.is_null_pair)
    beside_u = beside_v = None
    if flags["tall"] and grad_u is not None:
        beside_u = _quotient(grad_u - u @ along_u, s[..., None, :], ties.is_null[..., :1, :])
    if flags["wide"] and grad_v is not None:
        beside_v = u @ _adjoint(
            _quotient(grad_v - v @ along_v, s[..., None, :], ties.is_null[..., 1:, :])
        )
    return _total(_total(u @ inner, beside_u) @ _adjoint(v), beside_v, plain, direct)
