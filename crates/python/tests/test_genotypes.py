import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

import eigenflow
from eigenflow import FlowClassifier, FlowRegressor

PEOPLE, MARKERS = 160, 120


def write_bed(path, counts, markers, alleles="A G"):
    codes = np.array([3, 2, 0])[counts.T].reshape(len(markers), -1, 4)
    path.write_bytes(b"\x6c\x1b\x01" + (codes @ [1, 4, 16, 64]).astype(np.uint8).tobytes())
    path.with_suffix(".bim").write_text("".join(f"1 rs{at} 0 1 {alleles}\n" for at in markers))
    people = (f"{at // 4} {at % 4} 0 0 1 -9\n" for at in range(len(counts)))
    path.with_suffix(".fam").write_text("".join(people))
    return eigenflow.read_genotypes(path)


@pytest.fixture
def cohort(tmp_path):
    """The counts, their genotypes, and shuffled traits that lack ten people."""
    rng = np.random.default_rng(0)
    counts, at = rng.binomial(2, 0.3, (PEOPLE, MARKERS)), np.arange(PEOPLE)
    y = counts @ rng.normal(size=MARKERS) / 7 + rng.normal(size=PEOPLE)
    traits = pd.DataFrame({"FID": at // 4, "IID": at % 4, "y": y, "age": rng.normal(size=PEOPLE)})
    genotypes = write_bed(tmp_path / "g.bed", counts, range(MARKERS))
    return counts, genotypes, traits.sample(PEOPLE - 10, random_state=0)


@pytest.mark.filterwarnings("ignore:left out", "ignore:.*missing cell")
def test_a_fit_equals_the_command(cohort, tmp_path, command):
    _, genotypes, traits = cohort
    traits.to_csv(tmp_path / "traits.txt", sep=" ", index=False)
    files = [tmp_path / "g.bed", "--join", tmp_path / "traits.txt", "--effects", tmp_path / "e.csv"]
    fit = command("fit", *files, "--target=y", "--covariates=age", "--filter=ridge")["fits"][0]
    written = pd.read_csv(tmp_path / "e.csv")
    for frame in (traits, pl.DataFrame(traits.to_dict("list"))):
        table, model = genotypes.align(frame), FlowRegressor(filter="ridge")
        effects = model.fit_effects(genotypes, table["y"], covariates=table[["age"]])
        assert_allclose(model.heritability_, fit["reml"]["heritability"])
        assert_allclose(model.heritability_std_error_, fit["reml"]["heritability_std_error"])
        assert_allclose(model.covariate_std_error_["age"], fit["std_errors"]["age"])
        for name in ("prediction", "effect", "reliability"):
            assert_allclose(getattr(effects, name), written[name])
        assert_allclose(model.predict(genotypes, covariates=table[["age"]]), effects.prediction)


def test_a_kinship_and_the_operator_give_the_same_heritability(cohort, tmp_path):
    counts, genotypes, traits = cohort
    mean = counts.mean(axis=0)
    z = (counts - mean) / np.sqrt(mean * (1 - mean / 2) * MARKERS)
    (z @ z.T)[np.tril_indices(PEOPLE)].astype("<f4").tofile(tmp_path / "k.grm.bin")
    ids = zip(genotypes.fid, genotypes.iid, strict=True)
    (tmp_path / "k.grm.id").write_text("".join(f"{fid}\t{iid}\n" for fid, iid in ids))
    kinship = eigenflow.read_kinship(tmp_path / "k.grm.bin")
    y = kinship.align(traits)["y"].to_numpy()
    known = ~np.isnan(y)
    with pytest.warns(UserWarning, match="left out 10"):
        expected = FlowRegressor("precomputed", filter="ridge").fit(kinship, y).heritability_
    for solver in ("dense", "lanczos"):
        fit = eigenflow.reml(genotypes[known], y[known], filter="ridge", solver=solver)
        assert_allclose(fit.heritability, expected, rtol=1e-5)
    assert eigenflow.score_test(genotypes[known], y[known]).p_value < 0.01


def test_new_people_are_matched_by_marker_and_allele(cohort, tmp_path):
    counts, genotypes, traits = cohort
    y = genotypes.align(traits)["y"].fillna(0).to_numpy()
    model = pickle.loads(pickle.dumps(FlowRegressor().fit(genotypes, y)))
    markers = np.arange(MARKERS + 1)[::-1]
    swapped = write_bed(tmp_path / "new.bed", 2 - counts[:, markers % MARKERS], markers, "G A")
    assert_allclose(model.predict(swapped), model.predict(genotypes), atol=1e-12)
    with pytest.warns(UserWarning, match="3 of the model's markers"):
        model.predict(write_bed(tmp_path / "few.bed", counts[:, 3:], range(3, MARKERS)))
    with pytest.raises(ValueError, match="genotypes"):
        model.predict(counts)


def test_scikit_learn_splits_genotypes(cohort):
    _, genotypes, traits = cohort
    y = genotypes.align(traits)["y"].fillna(0).to_numpy()
    assert cross_val_score(FlowRegressor(), genotypes, y, error_score="raise").mean() > 0
    some = pickle.loads(pickle.dumps(genotypes[40:]))
    model = FlowClassifier(filter="ridge").fit(some, y[40:] > 0, groups=some.fid)
    assert model.estimate_.heritability_scale == "observed"
    assert model.predict_proba(genotypes[:40]).shape == (40, 2)


def test_bad_input_names_its_cause(cohort, tmp_path):
    _, genotypes, traits = cohort
    with pytest.raises(ValueError, match="needs an FID"):
        genotypes.align(traits.drop(columns="FID"))
    with pytest.raises(ValueError, match="more than once"):
        genotypes.align(pd.concat([traits, traits]))
    with pytest.raises(ValueError, match="150 rows"):
        FlowRegressor().fit(genotypes, traits["y"])
    (tmp_path / "g.bed").write_bytes((tmp_path / "g.bed").read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"g\.bed has .* truncated"):
        eigenflow.read_genotypes(tmp_path / "g.bed")
