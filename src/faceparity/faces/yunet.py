"""The YuNet detector (Wu, Peng and Yu, 2023), run by OpenCV."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from faceparity.errors import InputError
from faceparity.faces.detection import OFF_CENTRE, Face, distance_from_middle, prominence
from faceparity.faces.dlib_detector import face_in
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, resize

# The longer side of each copy that is searched. Most faces show in the first.
SIDES = (192, 640, 1920, 3840)
MIN_SCORE = 0.6
# On a face with fewer pixels the landmarks are rough, so it is looked at again from closer.
WELL_SEEN = 56
CLOSE_UP = 2.5  # times the face's side
# In radians. dlib's landmarks tell a lean that YuNet's miss, but not on a face that is turned far away.
LEAST_MISSED_ROLL, MOST_YAW_FOR_ROLL = 0.15, 0.5


class YuNet:
    reads_thermal = True

    def __init__(self, path: Path) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            self.network = cv2.FaceDetectorYN.create(str(path), "", (SIDES[0], SIDES[0]), MIN_SCORE)
            self._detect(np.zeros((SIDES[0], SIDES[0], 3), dtype=np.uint8), 1)
        except cv2.error:
            raise InputError(f"{path} is not a YuNet face detector.") from None

    def find(self, pixels: np.ndarray) -> list[Face]:
        longest = max(pixels.shape[:2])
        zoom = SIDES[0] / longest
        faces = self._detect(pixels, zoom)
        # A face at the edge may be a bystander's, beside one that the first copy is too small to show.
        is_settled = bool(faces) and distance_from_middle(faces[0].box, pixels) <= OFF_CENTRE
        for smaller, side in pairwise(SIDES):
            if is_settled or smaller >= longest:
                break
            if larger := self._detect(pixels, min(1, side / longest)):
                faces, zoom = larger, min(1, side / longest)
            is_settled = bool(faces)
        if faces and faces[0].box.side * zoom < WELL_SEEN:
            faces[0] = self._from_closer(pixels, faces[0])
        if faces and abs(faces[0].pose.yaw) < MOST_YAW_FOR_ROLL:
            faces[0] = self._upright(pixels, faces[0])
        return faces

    def _detect(self, pixels: np.ndarray, zoom: float) -> list[Face]:
        height, width = pixels.shape[:2]
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        self.network.setInputSize(size)
        _, found = self.network.detect(cv2.cvtColor(resize(pixels, *size), cv2.COLOR_RGB2BGR))
        faces = []
        for row in () if found is None else found.astype(float):  # x, y, width, height, five points and a score
            points = row[:14].reshape(7, 2) * (width / size[0], height / size[1])
            box = Box(*points[0], *(points[0] + points[1]))
            if np.isfinite(points).all() and box.fits(pixels):
                faces.append(Face(box, points[2:], Pose.from_five_landmarks(points[2:]), row[14]))
        return sorted(faces, key=lambda face: -face.score * prominence(face.box, pixels))

    def _from_closer(self, pixels: np.ndarray, face: Face) -> Face:
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in Box.square(*face.box.centre, CLOSE_UP * face.box.side))
        window = pixels[y0:y1, x0:x1]
        again = [found.shifted(x0, y0) for found in self._detect(window, SIDES[0] / max(window.shape[:2]))]
        return next((found for found in again if face.box.holds(*found.box.centre)), face)

    def _upright(self, pixels: np.ndarray, face: Face) -> Face:
        """YuNet's landmarks follow a quarter of a head's lean, so a leaning face is looked at again, turned upright."""
        roll = face_in(pixels, face.box.squared()).pose.roll
        if abs(roll - face.pose.roll) < LEAST_MISSED_ROLL:
            return face
        side = round(CLOSE_UP * face.box.side)
        matrix = cv2.getRotationMatrix2D(face.box.centre, np.degrees(roll), 1)
        matrix[:, 2] += side / 2 - np.array(face.box.centre)
        window = cv2.warpAffine(pixels, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
        for found in self._detect(window, SIDES[0] / side):
            if found.box.holds(side / 2, side / 2):
                landmarks = cv2.transform(found.landmarks[None], cv2.invertAffineTransform(matrix))[0]
                return Face(face.box, landmarks, Pose.from_five_landmarks(landmarks), found.score)
        return face
