"""Label files as people keep them."""

import pandas as pd
import pytest
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st

from faceparity import InputError
from faceparity.tables import reading as tables
from faceparity.tables.labels import group_subjects, read_labels, with_unknown
from faceparity.tables.writing import write_csv

CLEAN = "subject,age,gender,ethnicity\n1,24,female,Métis\n2,32,male,Asian\n3,,female,Asian\n"
EXPECTED = [["<25", "female", "Métis"], ["31-35", "male", "Asian"], ["unknown", "female", "Asian"]]


def groups_in(path, subjects=("1", "2", "3"), **options):
    return group_subjects(read_labels(path), subjects, **options).apply(with_unknown).to_numpy().tolist()


@given(
    separator=st.sampled_from([",", ";", "\t", "|", ", "]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], ["Participants, wave 2"], ["Study 7", ""]]),
    header=st.sampled_from(
        ["Sub_ID Age Gender Ethnicity", "face_id face_age face_gender face_eth", "SUBJECT age Sex Race"]
    ),
    first=st.sampled_from(["1", "001", "1.0", "'001", " 1 "]),
    age=st.sampled_from(["32", "32.0", " 32"]),
    female=st.sampled_from(["F", "f", " Female ", "FEMALE", "woman"]),
    empty=st.sampled_from(["", " ", "NA", "n/a", "Unknown"]),
    blank_rows=st.booleans(),
)
@settings(derandomize=True, deadline=None)
def test_every_way_of_saving_gives_the_same_groups(
    tmp_path_factory, separator, newline, encoding, title, header, first, age, female, empty, blank_rows
):
    rows = [header.split(), [first, "24", female, "Métis"], ["2", age, "M", "Asian"], ["3", empty, "female", "asian "]]
    if blank_rows:
        rows[2:2] = [[], [""] * 4]
    text = newline.join([*title, *map(separator.join, rows)])
    assert groups_in(write(tmp_path_factory.getbasetemp() / "labels.csv", text.encode(encoding))) == EXPECTED


@pytest.mark.parametrize("label", ["垛购好碍", "Modo 👩‍🔧", "Бурят"])
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, label):
    assert groups_in(write(tmp_path / "a.csv", CLEAN.replace("Métis", label)))[0][2] == label


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "labels.xlsx") as book:
        pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="Cover")
        pd.read_csv(write(tmp_path / "a.csv", CLEAN)).to_excel(book, sheet_name="People", startrow=2, index=False)
        book.sheets["People"]["A1"] = "Participants"
    assert groups_in(tmp_path / "labels.xlsx") == EXPECTED


def test_any_column_can_be_an_attribute_and_none_is_a_value(shared):
    groups = groups_in(shared / "speakingfaces/subjects.csv", ("1", "2"), attributes=["Acc Trial 1"])
    assert groups == [["Glasses"], ["None"]]


def test_age_edges_and_ready_made_bands(tmp_path):
    ages = write(tmp_path / "a.csv", "subject;age\n1;24,9\n2;25\n3;30\n4;31\n5;35\n6;36")
    assert [row[0] for row in groups_in(ages, list("123456"))] == ["<25", "25-30", "25-30", "31-35", "31-35", ">35"]
    assert groups_in(write(tmp_path / "b.csv", "subject,age\n1,20-29\n2,70+"), ["1", "2"]) == [["20-29"], ["70+"]]


def test_a_repeated_row_is_one_row(tmp_path):
    assert groups_in(write(tmp_path / "a.csv", CLEAN + "001,24.0,F,métis\n")) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "002,32,female,Asian\n", r"subject 2 in rows 3, 5 \(gender\)"),
        (CLEAN.replace("32", "1990"), r"subject 2 has '1990' \(row 3\)"),
        (CLEAN.replace("32", "thirty"), "subject 2 has 'thirty'"),
        (CLEAN.replace("\n2,", "\n,"), "subject cannot be empty, but row 3"),
        (CLEAN + "4,1,male,Asian,extra\n", "line 5"),
        (CLEAN.replace("ethnicity", "Age"), "more than one column called age"),
        (CLEAN.replace("subject", "who"), "needs a header row"),
        ("subject,age\n", "no rows"),
        ("", "needs a header row"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "needs a header row|cannot be read"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        groups_in(write(tmp_path / "labels.csv", content))


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(tables.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read_labels(tmp_path / "huge.csv")


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "-2.5"]
    write_csv(tmp_path / "a.csv", pd.DataFrame({"subject": cells}))
    assert (tmp_path / "a.csv").read_text().split()[1:] == ["'=1+1", "'@SUM(A1)", "'-2+3", "-2.5"]
    assert tables.read_table(tmp_path / "a.csv", ["subject"])["subject"].tolist() == cells
