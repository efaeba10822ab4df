"""Times eigenflow against its peers, and checks that their answers agree."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import tasks
import torch
from genotypes import biobank, heritability, mice
from inputs import additive, correlated
from measure import Bench, agree, best, report
from peers import Array
from sizes import growth, scale, single_precision, unstored
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV

import eigenflow

FIT = "fit x.npy --response y.npy"
LAW = "curve --alpha 1.5 --alpha-prime 2 --noise-variance 0.01 --n "
curve = partial(eigenflow.learning_curve, alpha=1.5, alpha_prime=2.0, noise_variance=0.01)


def reml_in_memory(bench: Bench) -> None:
    x, y = additive(4000, 0.5)
    k = peers.kernel("ntk", x)
    bench.save(k=k, y=y)
    peer, (time, fitted) = best(lambda: peers.flow_fit(*peers.decompose(k), y))
    library, answer = bench.library("reml")
    python, result = best(lambda: eigenflow.reml(k, y))
    agree([answer[0], result.time], time, 1e-7)
    agree([answer[1:], result.fitted], fitted, 1e-6)
    report("t̂ and the fit from a kernel, n = 4000", 50, peer, library=library, python=python)


def fits(bench: Bench, name: str, x: Array, y: Array, time: float) -> dict[str, float]:
    """The default fit through the library and Python, held to REML's `time`."""
    bench.save(x=x, y=y)
    library, answer = bench.library(name)
    python, model = best(lambda: eigenflow.FlowRegressor(kernel=name).fit(x, y))
    agree([answer[0], model.reml_], time, 1e-6)
    return {"library": library, "python": python}


def large_kernels(bench: Bench) -> None:
    for name in ("rbf", "ntk"):
        x = peers.standardized(additive(8000, 0)[0])
        peer, (values, vectors) = best(
            partial(lambda name, x: peers.decompose(peers.kernel(name, x)), name, x)
        )
        for label, noise, goal in [("noisy", 0.5, 10), ("clean", 0.01, 4)]:
            raw, y = additive(8000, noise)
            time = peers.reml_time(values, (vectors.T @ y) ** 2)
            ours = fits(bench, name, raw, y, time)
            pd.DataFrame(raw).add_prefix("x").assign(y=y).to_csv(
                bench.folder / "table.csv", index=False
            )
            command, document = bench.command(f"fit table.csv --target y --kernel {name}")
            agree(document["fits"][0]["reml"]["value"], time, 1e-6)
            report(f"fit, {name}, n = 8000, {label}", goal, peer, command=command, **ours)


def linear(bench: Bench, rows: int, columns: int, goal: float) -> None:
    x, y = correlated(rows, columns)
    x = peers.standardized(x)
    peer, ridge = best(lambda: RidgeCV(alphas=np.logspace(-2, 5, 50)).fit(x, y))
    # Ridge's exact leave-one-out error is what both compute. Ours is not confined to a grid.
    agree(
        eigenflow.FlowRegressor(filter="ridge", stop="cv").fit(x, y).cv_mse_,
        -ridge.best_score_,
        1e-3,
    )
    left, singular, _ = np.linalg.svd(x, full_matrices=False)
    rank = min(columns, rows - 1)
    losses, rest = (left.T @ y)[:rank] ** 2, np.zeros(rows - 1 - rank)
    rest[:1] = rows * y.var() - losses.sum()
    time = peers.reml_time(
        np.append(singular[:rank] ** 2 / rows, 0 * rest), np.append(losses, rest)
    )
    ours = fits(bench, "linear", x, y, time)
    if rows > 2000:
        ours["command"] = bench.command(FIT)[0]
    report(f"fit, linear, {rows} × {columns}", goal, peer, **ours)
    if rows == 100:
        report(
            "the same against RidgeCV's 3 default alphas",
            1,
            best(lambda: RidgeCV().fit(x, y))[0],
            **ours,
        )


def large_linear(bench: Bench) -> None:
    linear(bench, 20_000, 768, 5)


def small_linear(bench: Bench) -> None:
    for rows, columns in [(100, 10), (500, 50), (600, 1300), (2000, 200)]:
        linear(bench, rows, columns, 2)


def small_kernels(bench: Bench) -> None:
    for name in ("rbf", "ntk"):
        for rows in (100, 500, 1200, 2000):
            x, y = additive(rows, 0.3)
            peer, (time, error) = best(partial(peers.whole_fit, name, x, y))
            agree(
                eigenflow.FlowRegressor(kernel=name, stop="cv", solver="dense").fit(x, y).cv_mse_,
                error,
                1e-5,
            )
            report(f"fit, {name}, n = {rows}", 2, peer, **fits(bench, name, x, y, time))


def predicting(bench: Bench) -> None:
    for rows, count in [(700, 100), (3000, 50_000)]:
        x, y = additive(rows, 0.3)
        x, new = peers.standardized(x), additive(count, 0)[0]
        bench.save(x=x, y=y, new=new)
        model = eigenflow.FlowRegressor(kernel="rbf").fit(x, y)
        # The peer predicts with the same weights, so that the answers can be compared.
        fit, ridge = eigenflow.reml(peers.kernel("rbf", x), y), KernelRidge(kernel="rbf").fit(x, y)
        ridge.dual_coef_ = fit.weights
        peer, expected = best(partial(ridge.predict, new))
        same = eigenflow.FlowRegressor(kernel="rbf", stop="reml").fit(x, y).predict(new)
        agree(same, expected + fit.unpenalized[0], 1e-6)
        library, answer = bench.library("predict")
        python, values = best(partial(model.predict, new))
        agree(answer, values, 1e-12)
        ours = {"library": library, "python": python}
        if count > 2000:
            bench.output(f"{FIT} --kernel rbf --save model")
            ours["command"] = best(lambda: bench.output("predict model new.npy"))[0]
        report(f"predict, rbf, {count} rows from {rows}", 2, peer, **ours)


def targets(bench: Bench) -> None:
    for rows, columns, count in [(5000, 60, 50), (3000, 300, 2000), (1500, 4000, 500)]:
        x, generator = peers.standardized(correlated(rows, columns)[0]), np.random.default_rng(0)
        y = peers.standardized(x @ generator.normal(size=(columns, count)))
        y = y * generator.uniform(size=count) + generator.normal(size=y.shape)
        bench.save(x=x, y=y)
        search = RidgeCV(np.logspace(-2, 5, 20), alpha_per_target=True)
        peer, ridge = best(partial(search.fit, x, y))
        same = eigenflow.FlowRegressor(filter="ridge", stop="cv").fit(x, y)
        agree(same.cv_mse_, -ridge.best_score_, 1e-2)
        library, answer = bench.library("targets")
        python, model = best(partial(eigenflow.FlowRegressor().fit, x, y))
        agree(answer, model.df_, 1e-9)
        command = best(partial(bench.output, FIT))[0]
        work = f"fit, linear, {rows} × {columns}, {count} targets"
        report(work, 2, peer, library=library, python=python, command=command)


def network(bench: Bench) -> None:
    x, y = additive(480, 0.5)
    bench.save(x=x, y=y)
    model, inputs, targets = (
        peers.network(bench.library("weights")[1]),
        torch.from_numpy(x),
        torch.from_numpy(y),
    )
    peer, kernel = best(lambda: peers.tangent_kernel(model, inputs))
    library, answer = bench.library("tangent")
    agree(answer, kernel.ravel(), 1e-12)
    report("tangent kernel, n = 480, width 500", 100, peer, library=library)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> None:
        optimizer.zero_grad()
        (0.5 * (model(inputs)[:, 0] - targets).square().mean()).backward()
        optimizer.step()

    step()
    library, answer = bench.library("step")
    agree(answer, model(inputs)[:, 0].detach().numpy(), 1e-12)
    report("a descent step of that network", 1, best(step)[0], library=library)


def monte_carlo(bench: Bench) -> None:
    sizes = 2 ** np.arange(4, 10)
    plain = ("16 plain draws", "plain", 4, None, {"draws": 16, "estimator": "plain"})
    for label, task, goal, precision, options in [
        plain,
        ("to a 1% error", "precise", 20, 0.01, {"precision": 0.01}),
    ]:
        peer, (means, errors) = best(partial(peers.simulate, sizes, precision))
        library, answer = bench.library(task)
        python, result = best(partial(curve, sizes, simulated_modes=50_000, **options))
        flags = "".join(f" --{name} {value}" for name, value in options.items())
        flags += " --simulated-modes 50000"
        command, document = bench.command(LAW + ",".join(map(str, sizes)) + flags)
        agree(
            [answer, [point["monte_carlo"]["mean"] for point in document["points"]]],
            result.monte_carlo_mean,
            1e-12,
        )
        agree(1 + (answer - means) / np.hypot(errors, result.monte_carlo_std_error), 1, 4)
        report(
            f"Monte Carlo curve, {label}",
            goal,
            peer,
            library=library,
            command=command,
            python=python,
        )


def theory(bench: Bench) -> None:
    sizes = np.geomspace(50, 1e6, 200).round().astype(int)
    bench.save(n=sizes)
    peer, (_, risks) = best(lambda: peers.best_ridge(sizes))
    library, answer = bench.library("theory")
    python, result = best(lambda: curve(sizes))
    command, document = bench.command(LAW + ",".join(map(str, sizes)))
    agree(
        [answer, result.excess_risk, [point["excess_risk"] for point in document["points"]]]
        / risks,
        1,
        1e-9,
    )
    report(
        "DE curve at the best λ, 200 sizes",
        20,
        peer,
        library=library,
        command=command,
        python=python,
    )


def reading(bench: Bench) -> None:
    block = pd.DataFrame(np.random.default_rng(0).standard_normal((10_000, 100))).add_prefix("x")
    header, rows = block.to_csv(index=False, float_format="%.6f").split("\n", 1)
    (bench.folder / "table.csv").write_text(header + "\n" + rows * 53)
    peer, frame = best(lambda: pd.read_csv(bench.folder / "table.csv"))
    library, answer = bench.library("read")
    agree(answer / [len(frame), frame.iloc[0, -1], frame.iloc[-1, -1]], 1, 1e-15)
    report("reading a 500 MB CSV", 2, peer, library=library)


def main(filters: list[str]) -> None:
    cases = [
        reml_in_memory,
        large_kernels,
        large_linear,
        small_linear,
        small_kernels,
        predicting,
        targets,
        tasks.classifier,
        tasks.automatic_kernel,
        network,
        monte_carlo,
        theory,
        reading,
        mice,
        heritability,
    ]
    real_tables = [tasks.real_regression, tasks.real_classes, tasks.real_promises]
    on_request = [growth, scale, unstored, single_precision, biobank, *real_tables]
    named = {case.__name__: case for case in cases + on_request}
    chosen = [case for name, case in named.items() if any(word in name for word in filters)]
    if filters and not chosen:
        raise SystemExit(f"the cases are {', '.join(named)}")
    print("| Work | Peer | Library | Command | Python | Goal |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for case in chosen or cases:
            case(Bench(Path(folder)))


if __name__ == "__main__":
    main(sys.argv[1:])
