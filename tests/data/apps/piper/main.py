"""Speaks a word with Piper."""

from pathlib import Path

import numpy as np
from piper import PiperVoice

voice = PiperVoice.load(Path(__file__).with_name("voice.onnx"))
samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize("Hello.")])
assert samples.size > 4000
assert samples.std() > 0.01
print("spoken")
