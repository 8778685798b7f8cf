"""Put a corpus's files, or GloVe, into assets/NAME/, from the web or from a local folder.

`spacy project assets` will not do: it succeeds on a wrong checksum and keeps the wrong file.
"""

import hashlib
import re
import shutil
import zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from .corpora import CORPORA, GLOVE, GLOVE_FILE, Download, corpus_files


def fetch(name: str, own_files: list[str], source: Path | None = None) -> None:
    files = corpus_files(name, own_files)
    if name in CORPORA:
        corpus, folder = CORPORA[name], files[0].parent
        print(corpus.credit)
        folder.mkdir(parents=True, exist_ok=True)
        if corpus.download:
            original = obtain(corpus.download, folder, source)
            unpack = extract if original.suffix == ".zip" else split_documents
            unpack(original, files)
        elif name != "sample":
            obtain_licensed(files, source)
    for file in files:
        if not file.exists():
            raise FileNotFoundError(f"{file} does not exist. Paths start at {Path.cwd()}.")
        print(f"Found {file}")


def fetch_glove() -> None:
    """An archive that was put in its folder by other means is not downloaded."""
    if not GLOVE_FILE.exists():
        GLOVE_FILE.parent.mkdir(parents=True, exist_ok=True)
        download, unfinished = obtain(GLOVE, GLOVE_FILE.parent, None), GLOVE_FILE.parent / "part"
        with zipfile.ZipFile(download) as archive:
            unfinished.write_bytes(archive.read(GLOVE_FILE.name))
        unfinished.rename(GLOVE_FILE)
        download.unlink()  # Its other tables take 700 MB.
    print(f"Found {GLOVE_FILE}")


def find(file_name: str, source: Path) -> Path:
    for path in [source / file_name, *sorted(source.glob(f"*/{file_name}"))]:
        if path.is_file():
            return path
    raise FileNotFoundError(f"There is no {file_name} in {source} or one folder below it.")


def obtain_licensed(files: list[Path], source: Path | None) -> None:
    if source:
        for original, file in [(find(file.name, source), file) for file in files]:
            if original.resolve() != file.resolve():
                shutil.copyfile(original, file)
    missing = [file.name for file in files if not file.exists()]
    if missing:
        raise FileNotFoundError(
            f"This corpus is licensed and cannot be downloaded. Put {', '.join(missing)} into "
            f"{files[0].parent.resolve()}, or name the folder that holds them with --vars.source."
        )


def obtain(download: Download, folder: Path, source: Path | None) -> Path:
    """The file with the right checksum: from `source`, from an earlier run or from the web."""
    path = folder / download.name
    data: bytes | bytearray
    if source:
        origin = find(download.name, source)
        location, data = str(origin), origin.read_bytes()
    elif path.exists() and md5(path.read_bytes()) == download.md5:
        return path
    else:
        location, data = download.url, read_url(download, path)
    if md5(data) != download.md5:
        raise ValueError(
            f"{location} has the MD5 checksum {md5(data)}, not {download.md5}: it is damaged or "
            f"another version. Name a folder that holds a good copy with --vars.source."
        )
    path.write_bytes(data)
    return path


def md5(data: bytes | bytearray) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def read_url(download: Download, path: Path) -> bytearray:
    data = bytearray()
    try:
        with (
            urlopen(download.url, timeout=60) as response,
            tqdm(desc=download.name, total=response.length, unit="B", unit_scale=True) as bar,
        ):
            while chunk := response.read(1 << 16):
                data += chunk
                bar.update(len(chunk))
    except (OSError, HTTPException) as error:
        raise OSError(
            f"Cannot download {download.url}: {error}. Try again, or get the file another way "
            f"and save it as {path}. For a corpus, --vars.source can name its folder instead."
        ) from error
    return data


def extract(archive_path: Path, files: list[Path]) -> None:
    with zipfile.ZipFile(archive_path) as archive:
        for file in files:
            file.write_bytes(archive.read(f"{archive_path.stem}/{file.name}"))


def split_documents(original: Path, files: list[Path]) -> None:
    """Of every seven documents, five go to train, the sixth to dev and the seventh to test."""
    parts = re.split(rb"(?m)^-DOCSTART-.*$", original.read_bytes())
    documents = [b"-DOCSTART- O\n\n%s\n\n" % part.strip() for part in parts if part.strip()]
    for file, places in zip(files, [range(5), [5], [6]], strict=True):
        file.write_bytes(b"".join(doc for i, doc in enumerate(documents) if i % 7 in places))
