"""Continues a sentence with onnxruntime-genai."""

from pathlib import Path

import onnxruntime_genai as genai

model = genai.Model(str(Path(__file__).with_name("smollm")))
tokenizer = genai.Tokenizer(model)
options = genai.GeneratorParams(model)
options.set_search_options(max_length=8, do_sample=False)
generator = genai.Generator(model, options)
generator.append_tokens(tokenizer.encode("Monday, Tuesday,"))
while not generator.is_done():
    generator.generate_next_token()
text = tokenizer.decode(generator.get_sequence(0))
assert "Wednesday" in text, text
print(text)
