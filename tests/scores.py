"""Tables of predictions and pairs with a known answer."""

import numpy as np
import pandas as pd


def people(**sizes):
    """Labels for p0, p1, … with this many of each gender in turn."""
    gender = np.repeat(list(sizes), list(sizes.values()))
    return pd.DataFrame({"subject": [f"p{number}" for number in range(len(gender))], "gender": gender})


def predictions(recall, images=30, seed=0, **columns):
    """`recall` is each person's chance of being named rightly, or each image's as [people, images]."""
    chance = np.broadcast_to(np.reshape(recall, (len(recall), -1)), (len(recall), images)).ravel()
    truth = np.repeat(np.arange(len(recall)), images)
    named = np.where(np.random.default_rng(seed).random(len(truth)) < chance, truth, (truth + 1) % len(recall))
    table = pd.DataFrame({"subject": truth, "predicted": named}).map("p{}".format)
    return table.assign(**{name: np.ravel(values) for name, values in columns.items()})


def pairs(count=400, genuine=10, impostor=100, seed=0):
    """So many pairs a person, with normal scores that set genuine pairs well apart. `a` and `b` are numbers."""
    rng = np.random.default_rng(seed)
    mated, others = np.repeat(np.arange(count), genuine), np.repeat(np.arange(count), impostor)
    a, b = np.r_[mated, others], np.r_[mated, (others + rng.integers(1, count, len(others))) % count]
    return pd.DataFrame({"a": a, "b": b, "score": rng.normal(7 * (a == b))})


def named(table):
    subjects = {"subject_a": table["a"].map("p{}".format), "subject_b": table["b"].map("p{}".format)}
    return table.drop(columns=["a", "b"]).assign(**subjects)


def with_images(table, name="p{person}_{number:04}.jpg"):
    images = {
        f"img_{side}": [name.format(person=person, number=2 * row + side) for row, person in table[column].items()]
        for side, column in ((1, "a"), (2, "b"))
    }
    return table.drop(columns=["a", "b"]).assign(**images)
