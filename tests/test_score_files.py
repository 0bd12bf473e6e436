"""Score files as people publish them."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import run, write
from scores import named, pairs, people, predictions, with_images

from faceparity import InputError, audit_pairs, audit_predictions

LABELS = people(female=20, male=20)
TABLE = pairs(40).assign(
    score=lambda table: (table["score"] - 4.5 * (table["b"] < 20) * (table["a"] == table["b"])).round(4)
)


def rates(table, labels=LABELS, **options):
    return audit_pairs(table, labels, **{"threshold": 2} | options).to_dict()["attributes"]["gender"]["groups"]


@pytest.fixture(scope="module")
def expected():
    found = rates(named(TABLE))
    women = TABLE.query("a == b and a < 20")
    assert found["female"]["fnmr"] == pytest.approx((women["score"] < 2).mean())
    return found


@pytest.mark.parametrize("header", ["distance", "Dist"])
def test_a_distance_has_its_threshold_as_a_distance(expected, header):
    table = named(TABLE).assign(**{header: 16 - TABLE["score"]}).drop(columns="score")
    assert rates(table, threshold=14) == expected
    by_score, by_distance = (audit_pairs(each, LABELS, fmr=0.01).result for each in (named(TABLE), table))
    assert by_distance.distances and by_distance.threshold == pytest.approx(16 - by_score.threshold)


@pytest.mark.parametrize(("header", "sign", "advice"), [("score", -1, "distance"), ("distance", 1, "score")])
@pytest.mark.parametrize("threshold", [None, 2])
def test_a_measure_under_the_wrong_name_is_refused(header, sign, advice, threshold):
    table = named(TABLE.drop(columns="score").assign(**{header: sign * TABLE["score"]}))
    with pytest.raises(InputError, match=f"Name the column `{advice}`"):
        audit_pairs(table, LABELS, threshold=threshold, fmr=0.01)


@pytest.mark.parametrize(
    "name",
    [
        "p{person}_{number:04}.jpg",
        "p{person}/{number}.jpg",
        r"C:\faces\P{person}\frontal\{number}.png",
        "smiling_left/p{person}-a-{number}",
    ],
)
def test_image_names_stand_for_subjects(expected, name):
    assert rates(with_images(TABLE, name)) == expected
    assert rates(with_images(TABLE, name).rename(columns={"img_1": "subject_a", "img_2": "subject_b"})) == expected


@pytest.mark.parametrize(
    ("subject", "name"),
    [
        ("m.0b_{}", "m.0b_{person}_{number}.jpg"),
        ("{}", "1/{person:03}_{number}.jpg"),
        ("{}", "{person}/1_{number}.jpg"),
    ],
)
def test_separators_in_ids_and_numbered_folders_do_not_mislead(expected, subject, name):
    found = rates(with_images(TABLE, name), LABELS.assign(subject=[subject.format(number) for number in range(40)]))
    assert found == expected


def test_image_names_that_match_nobody_are_shown():
    with pytest.raises(InputError, match=r"Images look like x0_1\.jpg.*subjects like p0"):
        audit_pairs(with_images(TABLE, "x{person}_{number}.jpg"), LABELS)


def test_repeats_and_self_pairs_are_left_out_and_counted(expected):
    table = with_images(TABLE)
    swapped = table.iloc[::3].rename(columns={"img_1": "img_2", "img_2": "img_1"})
    itself = table.iloc[:50].assign(img_2=table["img_1"], score=9.0)
    audit = audit_pairs(pd.concat([table, swapped, itself]), LABELS, threshold=2)
    assert audit.to_dict()["attributes"]["gender"]["groups"] == expected
    assert [note.rpartition(" ")[2] for note in audit.result.notes] == ["50.", "1,467."]
    rescored = pd.concat([table.assign(model="old"), table.assign(model="new", score=table["score"] - 1)])
    assert "name it with --by" in audit_pairs(rescored, LABELS, threshold=2).result.notes[1]
    assert (
        audit_pairs(rescored, LABELS, threshold=2, by="model").to_dict()["slices"][1]["attributes"]["gender"]["groups"]
        == expected
    )


@pytest.mark.parametrize(
    "lines",
    [
        lambda row: f"{row.subject_a} {row.subject_b} probes/{row.Index} {row.score}",
        lambda row: f"{row.subject_a} model {row.subject_b} probes/{row.Index} {row.score:.8e}",
        lambda row: (
            "probe_template_id,probe_subject_id,bio_ref_subject_id,score\n" * (row.Index == 0)
            + f"{row.Index},{row.subject_b},{row.subject_a},{row.score}"
        ),
    ],
    ids=["four-columns", "five-columns", "csv"],
)
def test_bobs_score_files(expected, tmp_path, lines):
    assert rates(write(tmp_path / "scores-dev", "\n".join(map(lines, named(TABLE).itertuples())))) == expected


def test_other_headers_are_named_on_the_command_line(expected, tmp_path):
    table = named(TABLE).rename(columns={"subject_a": "Left", "subject_b": "Right", "score": "VGG 16"}).assign(score=0)
    write(tmp_path / "a.csv", "Results\n\n" + table.to_csv(index=False, sep=";", decimal=","))
    LABELS.to_csv(tmp_path / "labels.csv", index=False)
    command = ["faceparity", "audit", tmp_path / "a.csv", "--subjects", tmp_path / "labels.csv", "--threshold", 2]
    assert "--column" in run(*command, status=2)
    command += ["--column", "subject_a=left", "--column", "subject_b=Right", "--column"]
    assert json.loads(run(*command, "score=VGG 16", "--json"))["attributes"]["gender"]["groups"] == expected
    assert "has no column vgg19" in run(*command, "score=vgg19", status=2)
    assert "Did you mean 'score'" in run(*command, "scor=VGG 16", status=2)


@pytest.mark.parametrize("empty", ["", "nan", "None", "NA"])
def test_an_empty_score_is_a_failure_and_other_text_an_error(empty):
    table = named(TABLE).astype("str")
    table.loc[:4, "score"] = empty
    assert audit_pairs(table, LABELS).result.attributes["gender"].errors["acquisition"].groups["female"].errors == 5
    table.loc[7, "score"] = "high"
    with pytest.raises(InputError, match="row 7 has 'high'"):
        audit_pairs(table, LABELS)


def test_ties_are_named_and_the_threshold_is_a_score_that_exists():
    table = pairs()
    result = audit_pairs(named(table.assign(score=(table["score"] > 2).astype(int))), people(a=200, b=200)).result
    assert (result.threshold, result.overall.fnmr) == (1, 0) and "tied at the score 1" in result.notes[0]
    result = audit_pairs(named(table.assign(score=table["score"].round())), people(a=200, b=200)).result
    assert result.threshold == 4 and result.overall.fmr < 0.001 and "3 would give 0.006" in result.notes[0]


@pytest.mark.parametrize("ids", [("1,000", "1"), ("aB", "Ab"), ("007", "7")])
def test_ids_with_their_own_rows_are_two_people(ids):
    labels = pd.DataFrame({"subject": ids, "gender": ["female", "male"]})
    result = audit_predictions(pd.DataFrame({"subject": ids, "predicted": ids[0]}), labels).result
    assert {label: group.recall for label, group in result.attributes["gender"].groups.items()} == {
        "female": 1,
        "male": 0,
    }
    table = pd.DataFrame({"subject_a": ids[0], "subject_b": ids, "accepted": True})
    assert audit_pairs(table, labels).result.overall.impostor_pairs == 1


def test_a_third_spelling_is_not_guessed_and_a_labelled_namesake_is_a_miss():
    labels = pd.DataFrame({"subject": ["aB", "Ab", "c"], "gender": ["female", "male", "male"]})
    with pytest.raises(InputError, match="AB could be aB or Ab"):
        audit_predictions(pd.DataFrame({"subject": ["AB", "c"], "predicted": "c"}), labels)
    table = pd.DataFrame({"subject": ["aB", "c"], "predicted": ["Ab", "C"]})
    assert audit_predictions(table, labels).result.overall.accuracy == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": float("nan")}, "threshold must be a number"),
        ({"fmr": float("nan")}, "FMR is a fraction"),
        ({"age_edges": []}, "Age edges are whole years"),
        ({"age_edges": 30}, "Age edges are whole years"),
        ({"attributes": []}, "No attribute is named"),
        ({"by": ["camera"]}, "no such column"),
        ({"by": ["gender"]}, "gender is an attribute"),
        ({"by": ["row"]}, "the limit is 100"),
        ({"adjust": ["rwo"]}, "Did you mean 'row'"),
        ({"seed": -1}, "seed is a whole number"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        audit_pairs(named(TABLE).assign(row=TABLE.index), LABELS, **options)


def test_a_path_stands_for_a_dataframe(tmp_path):
    table = predictions(np.linspace(0.5, 1, 40))
    table.to_csv(tmp_path / "a.csv", index=False)
    LABELS.to_excel(tmp_path / "b.xlsx", index=False)
    assert audit_predictions(tmp_path / "a.csv", str(tmp_path / "b.xlsx")) == audit_predictions(table, LABELS)
    with pytest.raises(InputError, match="DataFrame or a file's path, but it is a list"):
        audit_predictions([], LABELS)
