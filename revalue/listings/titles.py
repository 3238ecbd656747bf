"""Make and model, from a listing's title: the closest fit among known names, or nothing."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from rapidfuzz import fuzz, process

from revalue.errors import InputError
from revalue.reading.files import read_file
from revalue.reading.text import fold, header_key, parse_text

NAMED = ["make", "model"]
MAX_TITLE = 200
MAX_WORDS_A_NAME = 8
WITHIN_WORDS = 3  # later words are the trim or the seller's, and may be another name
MIN_LIKENESS, MIN_LETTERS_TO_MISSPELL = 82, 5
SHORT_MAKES = {"vw": "volkswagen", "chevy": "chevrolet", "merc": "mercedesbenz", "mb": "mercedesbenz"}
_HAN = "\u3040-\u9fff"  # written without spaces, so each character is a word
_WORD = re.compile(rf"\d+(?:[.,]\d\b)?|[{_HAN}]|[^\W\d_{_HAN}]+")
_BREAK = re.compile(r"[\s-]|(?<=[a-z])(?=[A-Z])")
_FAMILY = re.compile("series|serie|seria|class|klasse|clasa")


def read_names(home: Path, file: Path | None) -> pd.DataFrame:
    """The list that the workspace's settings name, if any."""
    if file is None:
        return pd.DataFrame(columns=NAMED, dtype="str")
    cells = read_file(home / file.expanduser()).rename(columns=lambda header: header_key(header).removesuffix("name"))
    if not set(NAMED) <= set(cells):
        raise InputError(
            f"{file} needs the columns make and model. Add them, or correct listings.names in revalue.toml."
        )
    return cells[NAMED].apply(parse_text)


def with_names(rows: pd.DataFrame, titles: pd.Series, *known: pd.DataFrame) -> pd.DataFrame:
    """Fills the gaps, from the names of these rows and of `known`. A name that a row came with is never changed."""
    wanted = rows[NAMED].assign(title=titles)[rows[NAMED].isna().any(axis=1) & titles.notna()].fillna("")
    if wanted.empty:
        return rows
    names = KnownNames(pd.concat([table[NAMED] for table in (rows, *known)]))
    asked = list(wanted.itertuples(index=False, name=None))
    found = {each: names.match(*each) for each in set(asked)}
    return rows.fillna(pd.DataFrame([found[each] for each in asked], wanted.index, NAMED, "str"))


class KnownNames:
    def __init__(self, known: pd.DataFrame) -> None:
        """Of two spellings, the first is kept."""
        self._makes: dict[str, str] = {}
        self._models: dict[str, dict[str, str]] = defaultdict(dict)
        for make, model in known.dropna(subset="make").fillna("").drop_duplicates().itertuples(index=False):
            make = self._makes.setdefault(_key(make), make)
            if _key(model) not in ("", _key(make)):
                self._models[make].setdefault(_key(model), model)
        for short, full in SHORT_MAKES.items() | {
            (_key(re.split("[ -]", make)[0]), key) for key, make in self._makes.items()
        }:
            if full in self._makes and (len(short) > 3 or short in SHORT_MAKES):
                self._makes.setdefault(short, self._makes[full])
        owners = defaultdict(list)
        for make, models in self._models.items():
            for key, model in list(models.items()):
                owners[key].append((make, model))
                models.setdefault(_FAMILY.sub("", key), model)  # the C of C-Class, the 3 of 3 Series
        self._telling = {
            key: own[0] for key, own in owners.items() if len(own) == 1 and len(key) > 3 and not key.isdigit()
        }

    def match(self, make: str, model: str, title: str) -> tuple[str | None, str | None]:
        words = _words(title[:MAX_TITLE])
        key, rest = _find(words, {_key(make): make} if make else self._makes, glued_letters=2)
        make = self._makes.get(key or _key(make), make)
        if not make:
            return self._telling.get(_key(model) or _opening(words, self._telling)[0], (None, None))
        models, rest = self._models[make], rest[1:] if rest and _FAMILY.fullmatch(rest[0]) else rest
        key = _opening(rest, models)[0]
        if not key and rest and re.fullmatch(r"(\d{3})+", rest[0]) and _FAMILY.search(_key(models.get(rest[0][0], ""))):
            key = rest[0][0]  # a 320d is of the 3 Series
        return make, models[key] if key or (key := _find(rest, models)[0]) else None


def _words(text: str) -> list[str]:
    return _WORD.findall(" ".join(map(fold, _BREAK.split(text))))


def _key(name: str) -> str:
    return "".join(_words(name))


def _find(words: list[str], names: Mapping[str, object], glued_letters: int = 0) -> tuple[str, list[str]]:
    """The first name near the start, and the words after it. Failing that, a misspelt one at the very start."""
    for start in range(WITHIN_WORDS):
        key, rest = _opening(words[start:], names, glued_letters)
        if len(key) > 2 or key in SHORT_MAKES or (key and not start):  # a short name further on is a trim's
            return key, rest
    if words and len(words[0]) >= MIN_LETTERS_TO_MISSPELL and words[0].isalpha():
        close = process.extractOne(words[0], names.keys(), scorer=fuzz.ratio, score_cutoff=MIN_LIKENESS)
        return (close[0], words[1:]) if close else ("", words)
    return "", words


def _opening(words: list[str], names: Mapping[str, object], glued_letters: int = 0) -> tuple[str, list[str]]:
    """The longest name that the words start with, and the words after it.

    Pages lose spaces, so it may end inside a word: BMWX1, or A435TDI for an A4. But a CX-30 is no CX-3.
    """
    for last in reversed(range(min(MAX_WORDS_A_NAME, len(words)))):
        before, word = "".join(words[:last]), words[last]
        spare = range(2, len(word)) if word[0].isdigit() else range(1, min(glued_letters + 1, len(word) - 2))
        for cut in (len(word) - letters for letters in (0, *spare)):
            if (key := before + word[:cut]) in names and (cut == len(word) or (len(key) > 1 and word[cut].isalnum())):
                return key, [*filter(None, [word[cut:]]), *words[last + 1 :]]
    return "", words
