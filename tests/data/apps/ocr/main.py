"""Draws a text, and reads it back with RapidOCR."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from rapidocr import RapidOCR

image = Image.new("RGB", (420, 100), "white")
ImageDraw.Draw(image).text((20, 20), "Invoice 2048", "black", ImageFont.load_default(48))
options = {"Global.log_level": "error", "Det.limit_side_len": 96}
text = " ".join(RapidOCR(params=options)(np.array(image)).txts)
assert "2048" in text, text
print(text)
