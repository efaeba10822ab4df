import doctest
import runpy
from types import SimpleNamespace

import pytest
import torch
from numpy.testing import assert_allclose

from eigenflow import reml


@pytest.fixture(scope="module")
def example(root):
    path = root / "crates" / "python" / "examples" / "stop_a_network.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


def test_products_agree_with_the_explicit_tangent_kernel(example):
    network, images, labels = example.make_problem()
    outputs, weights = network(images), list(network.parameters())
    gradients = [torch.autograd.grad(output, weights, retain_graph=True) for output in outputs]
    jacobian = torch.stack([torch.cat([part.flatten() for part in row]) for row in gradients])
    kernel, diagonal = example.tangent_kernel(network, images)
    y, start = labels.numpy(), outputs.detach().numpy()

    explicit = reml((jacobian @ jacobian.T).numpy(), y, start, fit_intercept=False)
    implicit = reml(kernel, y, start, diagonal=diagonal, fit_intercept=False)
    assert (explicit.solver, implicit.solver) == ("dense", "lanczos")
    assert_allclose(implicit.time, explicit.time, rtol=1e-7)
    assert_allclose(implicit.fitted, explicit.fitted, atol=1e-6)


def test_training_follows_the_predicted_curve_and_a_missing_half_would_show(example):
    steps, predicted, real = zip(*example.main(), strict=True)
    assert_allclose(real, predicted, rtol=0.05)
    overtrained = example.train(*example.make_problem(), 2 * steps[0])[-1]
    assert overtrained < 0.85 * predicted[0]


def test_the_early_stop_spares_a_classifier_its_noisy_labels(root):
    path = root / "crates" / "python" / "examples" / "stop_any_model.py"
    at_stop, at_the_end = runpy.run_path(str(path))["main"]()
    assert at_stop > at_the_end + 0.05


@pytest.mark.parametrize("page", ["python.md", "networks.md"])
def test_the_manual_runs(root, page):
    # A fence would otherwise count as the last line of an example's output.
    text = (root / "docs" / page).read_text(encoding="utf-8").replace("```", "")
    manual = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    results = doctest.DocTestRunner().run(manual)
    assert results.attempted > 0
    assert results.failed == 0
