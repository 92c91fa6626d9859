import functools
import itertools

import pytest

from einloom import linalg

torch = pytest.importorskip("torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx

FUNCTIONS = {
    "qr": linalg.qr,
    "r": lambda a: linalg.qr(a, "r"),
    "svd": lambda a: linalg.svd(a, full_matrices=False),
    "values": lambda a: linalg.svd(a, compute_uv=False),
    "eigh": lambda a: linalg.eigh(a @ a.mH),
    "labelled qr": lambda a: linalg.decompose("...ab->x...b,a...x", a, "qr")[::2],
    "labelled eigh": lambda a: linalg.decompose(
        "kab->kax,kxb", a @ a.mH, "eigh", max_rank=2, absorb="left"
    )[:3],
} | {
    f"absorb {side}": lambda a, side=side: linalg.decompose(
        "kab->xak,kbx", a, max_rank=2, absorb=side
    )[:3]
    for side in (None, "left", "right", "both")
}


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_first_and_second_order(torch_device, name, dtype):
    torch.manual_seed(1)
    for shape in [(2, 3, 3), (1, 4, 3), (1, 3, 5)]:
        a = torch.randn(shape, dtype=dtype, device=torch_device, requires_grad=True)
        torch.testing.assert_close(FUNCTIONS[name](a), FUNCTIONS[name](a.detach()))
        assert torch.autograd.gradcheck(FUNCTIONS[name], a, fast_mode=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(
            FUNCTIONS[name], a, fast_mode=True, check_fwd_over_rev=True
        )


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_exact_at_repeated_values(torch_device, dtype):
    torch.manual_seed(2)
    u, v, weights = (
        linalg.qr(torch.randn(4, 4, dtype=dtype, device=torch_device)).Q for _ in "uvw"
    )
    a = ((u * torch.tensor([3, 3, 1, 1], device=torch_device)) @ v).requires_grad_()

    def polar_factor(x):
        u, s, vh = linalg.svd(x)
        return u @ vh * s.sum()

    def truncation(x, absorb):
        left, _, right, _ = linalg.decompose("ab->ax,xb", x, max_rank=2, absorb=absorb)
        return left @ right

    def projector(x):
        vectors = linalg.eigh(x @ x.mH).eigenvectors[:, :2]
        return vectors @ vectors.mH

    functions = [lambda x, side=side: truncation(x, side) for side in ("left", "right", "both")]
    for function in (polar_factor, projector, *functions):
        assert torch.autograd.gradcheck(lambda x, f=function: (f(x) * weights).sum(), a)


def with_values(values, shape, dtype, device, is_mixed=True):
    a = torch.zeros(shape, dtype=dtype, device=device)
    a.diagonal().copy_(torch.tensor(values))
    if not is_mixed:
        return a
    u, v = (linalg.qr(torch.randn(n, n, dtype=dtype, device=device)).Q for n in shape)
    return u @ a @ (u.mH if shape[0] == shape[1] else v)


def by_svd(x, function=lambda s: s):
    u, s, vh = linalg.svd(x, full_matrices=False)
    return (u * function(s)) @ vh


def by_eigh(x, function=lambda w: w):
    w, v = linalg.eigh((x + x.mH) / 2)
    return (v * function(w)) @ v.mH


def gradient(function, a, weights):
    leaf = a.clone().requires_grad_()
    return torch.autograd.grad((function(leaf) * weights).real.sum(), leaf)[0]


# Through a factorization, and without one.
PRODUCTS = {
    "svd": (by_svd, lambda x: x),
    "cubes": (lambda x: by_svd(x, lambda s: s**3), lambda x: x @ x.mH @ x),
    "eigh": (by_eigh, lambda x: (x + x.mH) / 2),
    "exp": (lambda x: by_eigh(x, torch.exp), lambda x: torch.matrix_exp((x + x.mH) / 2)),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex128])
@pytest.mark.parametrize("name", PRODUCTS)
def test_products_formed_by_hand_at_repeated_values(torch_device, name, dtype):
    torch.manual_seed(3)
    shapes = [(4, 4)] if name in ("eigh", "exp") else [(4, 4), (6, 4), (4, 5)]
    for values, shape, is_mixed in itertools.product(
        [[3, 3, 1, 1], [1] * 4], shapes, [True, False]
    ):
        a = with_values(values, shape, dtype, torch_device, is_mixed)
        weights = torch.randn_like(a)
        found, expected = (gradient(function, a, weights) for function in PRODUCTS[name])
        bound = torch.finfo(dtype).eps ** 0.6 * expected.abs().max().item()
        torch.testing.assert_close(found, expected, rtol=0, atol=bound)


def test_the_norm_of_a_product_at_repeated_values(torch_device):
    a = with_values([1, 1, 2, 3], (4, 4), torch.float64, torch_device, is_mixed=False)
    torch.testing.assert_close(gradient(lambda x: by_svd(x).norm(), a, 1), a / 15**0.5)


def test_what_the_incoming_gradients_leave_open_is_refused(torch_device):
    torch.manual_seed(4)
    eye, pair, zeros = (
        with_values(values, (4, 4), torch.float64, torch_device, is_mixed=False)
        for values in ([1] * 4, [5, 2, 2, 1], [3, 1, 0, 0])
    )
    weights = torch.randn_like(eye)

    def sum_of_two_kinds(x):
        u, s, vh = linalg.svd(x)
        return (u * s) @ vh + weights * (u @ vh)

    for function, a, weight, values in [
        (by_svd, eye, 1, r"1 \(at 0\), 1 \(at 1\)"),
        (lambda x: by_eigh(x, torch.log), eye, 1, r"1 \(at 0\)"),
        (lambda x: linalg.svd(x).U, pair, weights, r"2 \(at 1\), 2 \(at 2\)\."),
        (sum_of_two_kinds, pair, weights, r"2 \(at 1\)"),
        (
            lambda x: linalg.decompose("ab->ax,xb", x, max_rank=2, absorb="left").left,
            pair,
            weights[:, :2],
            r"2 \(at 1\)",
        ),
        (by_svd, zeros, weights, r"0 \(at 2\), 0 \(at 3\)"),
        (by_svd, zeros, 1, r"0 \(at 2\)"),
        (by_svd, zeros[:, :3], 1, r"0 \(at 2\)"),
        (
            lambda x: torch.matmul(*linalg.decompose("ab->ax,xb", x, absorb="both")[::2]),
            zeros,
            1,
            r"0 \(at 2\)",
        ),
        (lambda x: torch.matmul(*linalg.qr(x)), zeros, weights, r"0 \(at 2\)"),
    ]:
        with pytest.raises(ValueError, match=f"values {values}.*absorb"):
            gradient(function, a, weight)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("absorb", ["left", "right", "both"])
def test_absorbed_values_may_repeat_or_be_tiny(torch_device, absorb, dtype):
    torch.manual_seed(5)

    def product(x, method="svd"):
        return torch.matmul(*linalg.decompose("ab->ax,xb", x, method, absorb=absorb)[::2])

    for values, shape in itertools.product(
        [[1] * 4, [2, 2, 1e-30, 1e-30]], [(4, 4), (6, 4), (4, 6)]
    ):
        a = with_values(values, shape, dtype, torch_device, is_mixed=False)
        for weights in (torch.randn_like(a), torch.ones_like(a)):
            torch.testing.assert_close(gradient(product, a, weights), weights.conj())
    if absorb != "both":
        for method in ("svd", "eigh"):
            zeros = torch.zeros(3, 3, dtype=dtype, device=torch_device)
            found = gradient(functools.partial(product, method=method), zeros, 1)
            torch.testing.assert_close(found, torch.ones_like(zeros))


def test_second_derivatives_at_repeated_values_are_right_or_refused(torch_device):
    torch.manual_seed(6)
    a = with_values([3, 3, 1], (3, 3), torch.float64, torch_device)
    hessian = functools.partial(torch.autograd.functional.hessian, inputs=a)
    expected = hessian(lambda x: x.square().sum())
    torch.testing.assert_close(hessian(lambda x: linalg.svd(x).S.square().sum()), expected)
    with pytest.raises(ValueError, match="repeated values"):
        hessian(lambda x: (by_svd(x) - a).square().sum())


def test_a_second_derivative_at_a_tiny_scale(torch_device):
    a = torch.diag(torch.tensor([3e-20, 1e-20], device=torch_device))
    hessian = torch.autograd.functional.hessian(lambda x: linalg.svd(x).S.sum(), a)
    assert hessian[0, 1, 0, 1].item() == pytest.approx(2.5e19, 1e-4)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_input_may_change_before_the_backward_pass(torch_device, name):
    torch.manual_seed(7)
    a = torch.randn(1, 3, 4, dtype=torch.float64, device=torch_device, requires_grad=True)
    grads = []
    for step in (0, 1):
        changed = a * 1
        operand = changed.clone() if "eigh" in name else changed
        loss = sum(factor.sum() for factor in FUNCTIONS[name](operand))
        if step:
            changed += step
        grads.append(torch.autograd.grad(loss, a))
    torch.testing.assert_close(*grads)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_traces_replay_on_other_data(torch_device, name):
    torch.manual_seed(8)
    example, a = torch.randn(2, 2, 3, 4, dtype=torch.float64, device=torch_device)

    def function(x):
        return tuple(FUNCTIONS[name](x))

    def loss(factorize):
        return lambda x: sum(factor.sin().sum() for factor in factorize(x))

    expected = gradient(loss(function), a, 1)
    for replay in (
        make_fx(function)(example),
        make_fx(function, tracing_mode="fake")(example),
        torch.jit.trace(function, example),
    ):
        torch.testing.assert_close(replay(a), function(a))
        torch.testing.assert_close(gradient(loss(replay), a, 1), expected)
    torch.testing.assert_close(make_fx(torch.func.grad(loss(function)))(example)(a), expected)
    per_sample = torch.func.vmap(torch.func.grad(loss(function)))(torch.stack([example, a]))
    torch.testing.assert_close(per_sample[1], expected)
    jacobians = (
        torch.autograd.functional.jacobian(function, a, vectorize=flag) for flag in (False, True)
    )
    torch.testing.assert_close(*jacobians)


def test_a_traced_cutoff_follows_the_data(torch_device):
    def truncate(x):
        return tuple(linalg.decompose("ab->ax,xb", x, cutoff=0.5, absorb="left"))

    example, a = (
        torch.diag(torch.tensor(s, device=torch_device)) for s in ([3.0, 1, 1], [7.0, 5, 1])
    )
    left, values, right, discarded = make_fx(truncate)(example)(a)
    torch.testing.assert_close(left @ right, torch.diag(torch.cat([values, a.new_zeros(1)])))
    assert [*values.tolist(), discarded.item()] == pytest.approx([7, 5, 1 / 75])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_nesting_gives_the_same_hessian(torch_device, name):
    torch.manual_seed(9)
    a = torch.randn(1, 3, 2, dtype=torch.float64, device=torch_device)

    def loss(x):
        return sum(
            factor.sin().sum() for factor in FUNCTIONS[name](x[:, :2] if "eigh" in name else x)
        )

    modes = itertools.product([torch.func.jacrev, torch.func.jacfwd], repeat=2)
    expected, *others = (outer(inner(loss))(a) for outer, inner in modes)
    torch.testing.assert_close(others, [expected] * 3)


def test_forward_mode_gives_nan_where_a_vector_is_free(torch_device):
    torch.manual_seed(10)
    a = torch.diag(torch.tensor([3.0, 2, 2, 0], device=torch_device))

    def free_columns(function, x):
        tangent = torch.func.jvp(function, (x,), (torch.randn_like(x),))[1]
        return tangent.isnan().any(0).nonzero().flatten().tolist()

    assert free_columns(lambda x: linalg.svd(x).U, a) == [1, 2]
    assert free_columns(lambda x: linalg.svd(x).U, a[:, :1]) == [1, 2, 3]
    assert free_columns(lambda x: linalg.eigh(x).eigenvectors, a) == [1, 2]
    assert free_columns(lambda x: linalg.qr(x).Q, a[:, [0, 3, 1]]) == [1, 2]
    assert free_columns(lambda x: linalg.decompose("ab->ax,xb", x, absorb="both").left, a) == [
        1,
        2,
        3,
    ]


def test_vectors_that_complete_a_basis_have_no_gradient(torch_device):
    a = torch.randn(3, 2, device=torch_device, requires_grad=True)
    linalg.svd(a).U[:, :2].sum().backward()
    with pytest.raises(ValueError, match="complete a basis"):
        linalg.svd(a).U.sum().backward()


@pytest.mark.parametrize("name", ["qr", "values", "labelled eigh", "absorb both"])
def test_a_fixed_rank_breaks_no_graph(torch_device, name):
    torch.compiler.reset()
    torch.manual_seed(11)

    def loss(x):
        return sum(factor.sin().sum() for factor in FUNCTIONS[name](x))

    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape in [(2, 5, 4), (3, 7, 6)]:
        a = torch.randn(shape, dtype=torch.float64, device=torch_device)
        torch.testing.assert_close(gradient(compiled, a, 1), gradient(loss, a, 1))


def test_compiled_code_can_use_a_cutoff():
    compiled = torch.compile(
        lambda x: linalg.decompose("ab->ax,xb", x * 2, cutoff=0.5).values + 1, backend="eager"
    )
    assert compiled(torch.diag(torch.tensor([7.0, 5, 1]))).tolist() == pytest.approx([15, 11])
