"""Write and read a folder's files as a mapping from path to text."""

from pathlib import Path

from ortbuild.files import files_under


def write_files(folder, texts):
    for name, text in texts.items():
        file = Path(folder, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return Path(folder)


def read_files(folder):
    """A link is given as `-> target`."""
    texts = {}
    for file in files_under(Path(folder)):
        name = file.relative_to(folder).as_posix()
        texts[name] = f"-> {file.readlink()}" if file.is_symlink() else file.read_text(errors="backslashreplace")
    return texts


def names_in(folder):
    return sorted(entry.name for entry in Path(folder).iterdir())
