"""A LanguageTool server, to confirm that a substitution made a sentence ungrammatical."""

import json
from collections.abc import Sequence
from http.client import HTTPException
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from ipbp_core.errors import InputError, quoted

_TIMEOUT_SECONDS = 60
# Words are sent with a space between each, and WordNet's forms can be rare, so these say nothing about grammar.
_NOT_GRAMMAR = {"misspelling", "whitespace", "typographical", "style"}


class GrammarChecker:
    def __init__(self, address: str, language: str) -> None:
        if not address.startswith(("http://", "https://")):
            raise InputError(f"The LanguageTool address {quoted(address)} must start with http:// or https://.")
        self._url = address.rstrip("/").removesuffix("/check").removesuffix("/v2") + "/v2/check"
        self._language = language
        self._opener = build_opener(ProxyHandler({}))  # the sentences go to the named server and nowhere else
        self._faults: dict[str, int] = {}

    def worsens(self, original: Sequence[str], changed: Sequence[str]) -> bool:
        return self._count(" ".join(changed)) > self._count(" ".join(original))

    def _count(self, text: str) -> int:
        if text not in self._faults:
            form = urlencode({"text": text, "language": self._language}).encode()
            try:
                with self._opener.open(self._url, form, _TIMEOUT_SECONDS) as response:
                    kinds = [match["rule"].get("issueType") for match in json.load(response)["matches"]]
            except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{self._url} does not answer as a LanguageTool server ({error}). Start it, or name none."
                ) from None
            self._faults[text] = sum(kind not in _NOT_GRAMMAR for kind in kinds)
        return self._faults[text]
