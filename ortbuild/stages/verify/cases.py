"""The cases of a proof: each model with its inputs and what the reference makes of them."""

from ortbuild.models.reference import ProofCase, Reference, prepare_case
from ortbuild.models.sample import sample_model
from ortbuild.stages.verify.settings import ProofSettings
from ortbuild.store import Store


def prepare_cases(store: Store, settings: ProofSettings, reference: Reference) -> list[ProofCase]:
    cases = []
    for model in settings.models or [sample_model(store)]:
        input_file = settings.input_files.get(model.path)
        cases.append(prepare_case(store, model, input_file, reference, settings.options.session, settings.custom_ops))
    return cases
