"""A window that ranks sentences by how close they are to a question."""

import sys
from pathlib import Path

from encoder import Encoder
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QVBoxLayout, QWidget

SENTENCES = ["The invoice is overdue.", "It will rain tomorrow.", "A kitten naps on the couch."]


class Search(QWidget):
    def __init__(self) -> None:
        super().__init__(windowTitle="Sentence search")
        self._encoder = Encoder(Path(__file__).parent)
        self._vectors = self._encoder.encode(SENTENCES)
        self.question = QLineEdit(placeholderText="Type what you are looking for")
        self.results = QListWidget()
        self.question.textChanged.connect(self._rank)

        layout = QVBoxLayout(self)
        layout.addWidget(self.question)
        layout.addWidget(self.results)

    def _rank(self, question: str) -> None:
        scores = self._vectors @ self._encoder.encode([question])[0]
        self.results.clear()
        self.results.addItems([f"{scores[index]:.2f}  {SENTENCES[index]}" for index in (-scores).argsort()])


def self_test(window: Search) -> None:
    window.question.setText("a sleeping cat")
    best = window.results.item(0).text()
    print(best)
    QApplication.exit(0 if window.isVisible() and "kitten" in best else 1)


def main() -> int:
    application = QApplication(sys.argv)
    window = Search()
    window.show()
    if "--self-test" in sys.argv:
        QTimer.singleShot(0, lambda: self_test(window))
    return application.exec()


if __name__ == "__main__":
    sys.exit(main())
