"""How findings and proofs are worded."""

import json

from ortbuild.checks.proof.app.launcher import _remarks
from ortbuild.checks.proof.app.run import AppRun, AppSession
from ortbuild.results import Finding, Fix, Report


def test_a_command_shows_one_form_of_a_fix_and_a_build_the_other():
    fix = Fix(command="Pass --lib-path.", recipe="Set `lib_paths`.")
    report = Report((Finding("library-missing", "error", "a.so", "It needs b.so.", fix),))

    def shown(report):
        return json.loads(json.dumps(report.as_json()))["findings"][0]["fix"]

    assert (shown(report), shown(report.with_recipe_fixes())) == ("Pass --lib-path.", "Set `lib_paths`.")


def test_the_launchers_line_tells_models_of_one_name_apart():
    models = ["application/det/model.onnx", "application/rec/model.onnx", "application/other.onnx"]
    sessions = [AppSession(model, True, None, {}, ["CPU"], "", None, None) for model in models]
    line = _remarks(AppRun(0, "", sessions, [], was_root=False))
    assert line == "The app opened det/model.onnx on CPU, rec/model.onnx on CPU, other.onnx on CPU"
