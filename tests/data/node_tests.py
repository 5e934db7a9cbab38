"""Prints the names of ONNX's backend node tests that the installed ONNX Runtime passes."""

import unittest

import onnx.backend.test
import onnxruntime
import onnxruntime.backend

onnxruntime.set_default_logger_severity(4)
for test in unittest.defaultTestLoader.loadTestsFromTestCase(
    onnx.backend.test.BackendTest(onnxruntime.backend).test_cases["OnnxBackendNodeModelTest"]
):
    result = test.run(unittest.TestResult())
    if result.wasSuccessful() and not result.skipped:
        print(test.id().rpartition(".")[2])
