"""Prints what a camera, a video or a picture shows."""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

HERE = Path(__file__).parent
SIDE = 224
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class Classifier:
    def __init__(self) -> None:
        self._session = onnxruntime.InferenceSession(HERE / "resnet18.onnx")
        self._labels = (HERE / "labels.txt").read_text(encoding="utf-8").splitlines()

    def name(self, frame: np.ndarray) -> str:
        pixels = cv2.cvtColor(cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)
        image = (pixels.astype(np.float32) / 255 - MEAN) / DEVIATION
        (scores,) = self._session.run(None, {"image": image.transpose(2, 0, 1)[None]})
        return self._labels[scores.argmax()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="0", help="A camera's number, or a file.")
    parser.add_argument("--self-test", action="store_true", help="Classify a drawing of a clock, and exit.")
    arguments = parser.parse_args()
    classifier = Classifier()

    if arguments.self_test:
        label = classifier.name(draw_clock())
        print(label)
        sys.exit(0 if "clock" in label else 1)

    capture = cv2.VideoCapture(int(arguments.source) if arguments.source.isdigit() else arguments.source)
    if not capture.isOpened():
        sys.exit(f"Cannot open {arguments.source}.")
    last_label = None
    while capture.grab():
        _ok, frame = capture.retrieve()
        label = classifier.name(frame)
        if label != last_label:
            print(label, flush=True)
        last_label = label


def draw_clock() -> np.ndarray:
    black = (0, 0, 0)
    frame = np.full((448, 448, 3), 255, np.uint8)
    cv2.circle(frame, (224, 224), 200, black, 12)
    for hour in range(1, 13):
        angle = hour * np.pi / 6
        corner = (int(208 + 160 * np.sin(angle)), int(236 - 160 * np.cos(angle)))
        cv2.putText(frame, str(hour), corner, cv2.FONT_HERSHEY_SIMPLEX, 1.2, black, 3)
    cv2.line(frame, (224, 224), (150, 170), black, 10)
    cv2.line(frame, (224, 224), (340, 150), black, 6)
    return frame


if __name__ == "__main__":
    main()
