"""Judging the sessions that an app opened: whether they got the recipe's providers."""

from collections.abc import Mapping, Sequence

from ortbuild.checks.proof.app.run import AppSession
from ortbuild.checks.proof.causes import logged_errors
from ortbuild.providers import Provider, find_provider
from ortbuild.results import Finding

_USE_THE_RECIPES_PROVIDERS = (
    'Pass `providers=list(json.loads(os.environ["ORTBUILD_PROVIDERS"]).items())`, which gives the recipe\'s '
    "providers and options."
)


def _has_got(session: AppSession, provider: Provider) -> bool:
    if provider.plugin_module:  # only the plugin knows its name
        return any(name != find_provider("cpu").ort_name for name in session.got)
    return provider.ort_name in session.got


def judge_provider(
    sessions: Sequence[AppSession], provider: Provider, options: Mapping[str, str], path: str
) -> Finding | None:
    """Return a finding if the sessions do not all run on an accelerator that is present.

    It is only a warning if some do and the others never asked, since apps keep small models on the CPU.
    """
    opened = [session for session in sessions if session.got]
    without = [session for session in opened if not _has_got(session, provider)]
    for session in sessions:
        if provider.ort_name not in session.asked:
            continue
        # A session that raised an error counts if the app then opened its model without the provider.
        if any(other is session or (other.sha256 == session.sha256 and session.error) for other in without):
            return _fell_back(session, provider, path)
        device = provider.device(options)
        if device and provider.device(session.asked[provider.ort_name]) != device:
            message = f"The recipe names the {device}, and the app asked {provider.name} for another device."
            return Finding("provider-unused", "error", path, message, _USE_THE_RECIPES_PROVIDERS)

    if not without:
        return None
    names = ", ".join(dict.fromkeys(session.name for session in without))
    message = f"The recipe names {provider.name}, and the app did not ask for it when it opened {names}."
    if len(without) < len(opened):
        return Finding("provider-unused", "warning", path, message, _USE_THE_RECIPES_PROVIDERS)

    asked = ", ".join(dict.fromkeys(name for session in without for name in session.asked)) or "no provider"
    fix = _USE_THE_RECIPES_PROVIDERS
    if provider.plugin_module:
        fix = "Register the plugin in the app, and give its device to `SessionOptions.add_provider_for_devices`."
    return Finding("provider-unused", "error", path, f"{message} It asked for {asked}.", fix)


def _fell_back(session: AppSession, provider: Provider, path: str) -> Finding:
    options = ", ".join(f"{key}: {value}" for key, value in session.asked[provider.ort_name].items())
    request = f"{provider.name} with `{options}`" if options else provider.name
    got = f"only {', '.join(session.got)}" if session.got else "an error"
    message = f"The app asked for {request} when it opened {session.name}, and got {got}."
    cause = session.error or logged_errors(session.log) or session.log
    fix = f"Check the options that the app passes. {_USE_THE_RECIPES_PROVIDERS}"
    return Finding("provider-fallback", "error", path, f"{message}\n{cause}".strip(), fix)
