"""Finding and aligning faces, in scenes made from real photographs."""

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import encoded, write

from faceparity import InputError
from faceparity.faces.alignment import Framing, align
from faceparity.faces.detection import find_in_crop
from faceparity.faces.detectors import DetectorChoice
from faceparity.faces.head import Pose
from faceparity.faces.images import decode, resize


def portrait(shared, name, side=400):
    return resize(decode((shared / f"london/images/{name[:3]}/{name}.jpg").read_bytes()), side, side)


def scene(width, height, *placed):
    pixels = np.full((height, width, 3), 225, dtype=np.uint8)
    for picture, x, y in placed:
        pixels[y : y + len(picture), x : x + len(picture)] = picture
    return pixels


@pytest.mark.parametrize("view", ["001_03", "001_01"], ids=["frontal", "profile"])
def test_the_central_face_is_taken_and_a_larger_bystander_is_counted(shared, detector, view):
    pixels = scene(1200, 420, (portrait(shared, "002_03", 420), 0, 0), (portrait(shared, view, 360), 420, 30))
    subject, bystander = detector.find(pixels)
    assert subject.box.holds(590, 210) and bystander.box.holds(210, 210)


def test_a_portraits_subject_beats_a_small_face_behind_it(shared, detector):
    pixels = scene(600, 1000, (portrait(shared, "001_03", 560), 20, 0), (portrait(shared, "002_03", 160), 220, 500))
    assert detector.find(pixels)[0].box.holds(300, 280)


def test_a_small_face_in_a_large_photograph_is_found_and_well_placed(shared, detector):
    small = portrait(shared, "001_03", 200)
    (near,), (far,) = detector.find(small), detector.find(scene(3000, 2000, (small, 1900, 400)))
    np.testing.assert_allclose(far.landmarks - (1900, 400), near.landmarks, atol=3)


def test_a_face_that_fills_its_image_is_found_and_none_is_invented(shared, detector):
    (face,) = find_in_crop(detector, portrait(shared, "001_03")[120:300, 115:285])
    assert face.box.holds(85, 90)
    for shape in ((90, 90), (1, 700), (900, 3)):
        assert detector.find(np.full((*shape, 3), 128, dtype=np.uint8)) == []


@pytest.mark.parametrize("alignment", ["arcface", "dlib"])
@pytest.mark.parametrize("thermal", [False, True])
def test_an_aligned_face_is_upright_and_its_pose_follows_it(shared, detector, alignment, thermal):
    tilted = cv2.warpAffine(portrait(shared, "002_03"), cv2.getRotationMatrix2D((200, 200), 14, 1), (400, 400))
    face = detector.find(tilted)[0]
    cv2.circle(tilted, (round(face.pose.x), round(face.pose.y)), 2, (0, 255, 0), -1)
    pixels, pose = align(tilted, face, Framing(alignment, 150), thermal)
    y, x = np.unravel_index(np.argmax(pixels[..., 1].astype(int) - pixels[..., 0]), (150, 150))
    assert (pose.x, pose.y) == pytest.approx((x, y), abs=2.5)
    assert abs(face.pose.roll) > 0.15 and abs(pose.roll) < 0.06 and abs(x - 75) < 5


def test_a_pose_comes_back_from_its_own_landmarks():
    for yaw in (-1.2, -0.5, 0, 0.7):
        pose = Pose(100, 120, 50, yaw, 0.2)
        assert Pose.from_five_landmarks(pose.landmarks()) == pytest.approx(pose, rel=0.02, abs=0.15)


def test_a_file_that_is_no_detector_is_named(models, tmp_path):
    for path in (models / "sface.onnx", write(tmp_path / "junk.onnx", "junk")):
        with pytest.raises(InputError, match=f"{path.name} is not a YuNet"):
            DetectorChoice.named(path).load()


def test_images_with_several_faces_are_counted_and_listed(shared, models, study, tmp_path):
    for person, other in (("001", "002"), ("002", "001")):
        write(tmp_path / f"faces/{person}/alone.png", encoded(portrait(shared, f"{person}_03")))
        pixels = scene(
            1200, 420, (portrait(shared, f"{other}_03", 420), 0, 0), (portrait(shared, f"{person}_08", 360), 420, 30)
        )
        write(tmp_path / f"faces/{person}/together.png", encoded(pixels))
    options = ("--model", models / "sface.onnx", "--detector", models / "yunet.onnx")
    study.run("faceparity", "import", tmp_path / "faces", "--subjects", shared / "london/subjects.csv", *options)
    study.set({"conditions": ["visual-unmasked"]})
    assert "2 of 4 images show several faces" in study.repro()
    assert pd.read_csv(study / "build/several-faces.csv")["path"].tolist() == ["001/together.png", "002/together.png"]
    assert (
        pd.read_csv(study / "reports/tables/census.csv")
        .query("Group == 'female'")["Several faces, visual-unmasked"]
        .item()
        == 2
    )
    assert study.result("sface-visual-unmasked")["overall"]["accuracy"] == 1
