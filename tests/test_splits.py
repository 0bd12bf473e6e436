import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from faceparity.datasets.manifest import CONDITIONS
from faceparity.datasets.prepared.splits import assign_splits

COLUMNS = ["subject", "trial", "frame", "condition"]


def full(subjects, frames):
    rows = [
        (str(subject), str(1 + frame % 2), str(frame), condition)
        for subject in subjects
        for frame in range(frames)
        for condition in CONDITIONS
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


@given(st.integers(1, 60), st.floats(0.3, 1), st.integers(0, 2**31 - 1))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_a_frame_is_on_one_side_however_many_images_are_missing(frames, kept, seed):
    images = assign_splits(full(range(3), frames).sample(frac=kept, random_state=seed), seed, 0.1)
    assert (images.groupby(["subject", "frame"])[["paper_split", "trial_split"]].nunique() == 1).all(axis=None)
    assert (images["paper_split"] == "train").groupby([images["subject"], images["condition"]]).any().all()
    assert ((images["trial_split"] == "test").groupby([images["subject"], images["trial"]]).nunique() == 1).all()


def training_counts(frames):
    images = assign_splits(full([1], frames), 0, 0.1).query("condition == 'visual-masked'")
    return (images["paper_split"] == "train").sum(), (images["trial_split"] == "train").sum()


def test_the_paper_trains_on_a_tenth_and_the_trial_split_on_at_least_five():
    assert [training_counts(frames) for frames in (6, 19, 70, 531)] == [(1, 3), (1, 5), (7, 7), (53, 53)]


def test_a_split_depends_on_the_seed_but_not_on_order_or_other_subjects():
    alone = assign_splits(full([1], 50), 0, 0.1)
    among = assign_splits(full([1, 2], 50)[::-1], 0, 0.1).loc[alone.index]
    assert among.equals(alone)
    assert not assign_splits(full([1], 50), 1, 0.1).equals(alone)
