"""Runs a model, and shows the result in a Tk window."""

import tkinter
from pathlib import Path
from tkinter import ttk

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(Path(__file__).with_name("resnet18.onnx"))
(scores,) = session.run(None, {"image": np.zeros((1, 3, 224, 224), np.float32)})

root = tkinter.Tk()
label = ttk.Label(root, text=f"{scores.size} scores")
label.pack()
root.wait_visibility()
root.update()
assert label.winfo_viewable()
print(label["text"])
root.destroy()
