"""A treebank of Universal Dependencies, from a tagged release of its official repository."""

import gzip
import io
import re
import tarfile
import zlib
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from pathlib import PurePosixPath
from urllib.error import HTTPError
from urllib.request import urlopen

from ipbp_core.corpus.bundles import Bundle, Opener, in_split_order
from ipbp_core.errors import InputError, LimitError, quoted
from ipbp_core.settings import Settings
from ipbp_core.store.shelves import StoredTreebank, TreebankStore

_TIMEOUT_SECONDS = 60
_NOTICE_BYTES = 1_000_000


@dataclass(frozen=True)
class Release:
    address: str
    trees: Bundle
    licence: str | None
    """Its name, from the README."""
    licence_text: str | None
    credit: str
    language: str

    def keep(self, store: TreebankStore) -> list[StoredTreebank]:
        """Each split is kept as one treebank, even if it came in parts, with the release's licence and credit."""
        origin = {"licence": self.licence, "credit": self.credit, "language": self.language}
        files = self.trees.whole_files(in_split_order(self.trees))
        return [store.add(file, self.licence_text, **origin) for file in files]


def download_release(name: str, release: str, settings: Settings) -> Release:
    if not (parts := re.fullmatch(r"UD_(\w+)-\w+", name, re.ASCII)):
        raise InputError(f"{quoted(name)} is not a UD treebank's name. They look like UD_English-EWT.")
    if not re.fullmatch(r"r?[0-9]+\.[0-9]+", release):
        raise InputError(f"{quoted(release)} is not a UD release. They look like 2.16.")
    release = release.removeprefix("r")
    address = f"{settings.ud_address.rstrip('/')}/{name}/archive/refs/tags/r{release}.tar.gz"
    try:
        files = _top_files(address, settings.max_file_bytes)
    except LimitError:
        raise
    except (OSError, HTTPException, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
        if isinstance(error, HTTPError) and error.code == 404:
            raise InputError(f"There is no release {release} of {name} at {address}. Check both spellings.") from None
        raise InputError(f"Cannot download {address} ({error}). Check the network, and try again.") from None
    readme = next((data for file, data in files.items() if file.startswith("README")), b"").decode(errors="replace")

    def field(title: str) -> str | None:
        found = re.findall(rf"(?m)^{title}:[ \t]*(\S.*)$", readme)
        return found[-1].strip() if found else None

    trees: dict[str, Opener] = {x: partial(io.BytesIO, files[x]) for x in sorted(files) if x.endswith(".conllu")}
    if not trees:
        raise InputError(f"Release {release} of {name} holds no CoNLL-U file. Try a later one.")
    credit = f"{name} {release}" + (f", by {people}" if (people := field("Contributors")) else "")
    notice = files.get("LICENSE.txt", b"").decode(errors="replace") or None
    bundle = Bundle(name, trees, settings.max_file_bytes * len(trees))  # the limit is on each file
    return Release(address, bundle, field("License"), notice, credit, parts[1].replace("_", " "))


def _top_files(address: str, limit: int) -> dict[str, bytes]:
    """Read as the archive arrives. Nothing is unpacked to disk, so no entry's name becomes a path."""
    files = {}
    with (
        urlopen(address, timeout=_TIMEOUT_SECONDS) as response,
        gzip.open(response) as unpacked,
        tarfile.open(fileobj=unpacked, mode="r|") as archive,
    ):
        for member in archive:
            path = PurePosixPath(member.name)
            if len(path.parts) != 2 or not member.isfile() or not (stream := archive.extractfile(member)):
                continue
            if path.suffix == ".conllu":
                if member.size > limit:
                    raise LimitError(f"{path.name} has {member.size:,} bytes. Raise IPBP_MAX_FILE_BYTES to fetch it.")
                files[path.name] = stream.read()
            elif path.name.startswith(("README", "LICENSE")):
                files[path.name] = stream.read(_NOTICE_BYTES)
        while unpacked.read(1 << 20):  # to gzip's checksum, which shows that the download is whole
            pass
    return files
