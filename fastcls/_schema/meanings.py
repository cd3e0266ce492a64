"""What a column's name says of it. The cells alone cannot tell a dose of 1, 2, 3 from a count."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_A-Z]+|[A-Z][^\W\d_A-Z]*|\d+|[#№]")
_INDEX = re.compile(
    r"index|idx|row ?(names?|num(ber)?|index)|level \d|index level \d|unnamed [\d ]+"
)
_ENDS_LIKE_ID = re.compile(r".*(oid|acid|paid|valid|lipid|grid|brid|morbid|turbid)")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID_WORDS = _words("id ids uuid guid identifier mrn ssn")
_NOT_IDS = _words(
    "aid arid bid covid did fluid humid kid laid lid liquid mid raid rapid said solid"
)
_INDIVIDUALS = _words(
    "account animal client customer donor employee household individual member mouse participant "
    "patient person respondent session speaker student subject user visitor"
)
_NUMBERINGS = _words("# № code key name no nr num number ref")  # as in "patient no"
_COUNTERS = _NUMBERINGS | _words(
    "case counter entry i idx index instance item line n obs observation order record row run "
    "sample seq sequence serial sl sn sno sr ticket trial"
)
_AMOUNTS = _words("avg mean n num number total")
_TIMES = _words("day days hour hours minute minutes month months second seconds time week weeks")
_MEASURES = _words(
    "age altitude amount angle area balance cm concentration cost count current degrees depth "
    "diameter distance dosage dose duration elevation energy force frequency grams height humidity "
    "hz income kg km length level load mass mg mileage mm percent power pressure price quantity "
    "radius rate revenue rpm salary score size speed temp temperature tenure thickness value "
    "velocity voltage volume wavelength weight width x y year years z"
)
_KINDS = _words(
    "brand category city class code country county department diagnosis district kind model "
    "postcode product region shop sku state store town type zip zipcode zone"
)
_DATES = _words("born created date dates datetime datum dob dt fecha timestamp ts updated when")


class Meaning:
    def __init__(self, name: str) -> None:
        self.words = [word.lower() for word in _WORD.findall(name)] or [""]

    @property
    def is_index(self) -> bool:
        """As pandas and R call the numbers of the rows."""
        return bool(_INDEX.fullmatch(" ".join(self.words)))

    @property
    def is_id(self) -> bool:
        """customer_id, PassengerId, userid; but not id_12, which is one of many features."""
        last = self.words[-1]
        if last in _ID_WORDS:
            return True
        if self.words[0] in _ID_WORDS:
            return not last.isdigit() and not _KINDS.intersection(self.words[-1:])
        return last.endswith("id") and last not in _NOT_IDS and not _ENDS_LIKE_ID.fullmatch(last)

    @property
    def is_individual(self) -> bool:
        """patient, subject_no, userid: someone who may well have several rows."""
        first, *rest = [word for word in self.words if word not in _ID_WORDS] or [""]
        return first.removesuffix("id") in _INDIVIDUALS and _NUMBERINGS.issuperset(rest)

    @property
    def is_counter(self) -> bool:
        """trial, S.No; but not num_item, which says how many."""
        is_an_amount = len(self.words) > 1 and self.words[0] in _AMOUNTS
        return self.words[-1] in _COUNTERS and not is_an_amount

    @property
    def is_measure(self) -> bool:
        return not _MEASURES.isdisjoint(self.words)

    @property
    def is_time(self) -> bool:
        return not _TIMES.isdisjoint(self.words)

    @property
    def is_date(self) -> bool:
        is_moment = len(self.words) > 1 and self.words[-1] in ("at", "on")  # created_at
        return is_moment or self.words[0] in _DATES or self.words[-1] in _DATES

    @property
    def is_kind(self) -> bool:
        return not _KINDS.isdisjoint(self.words)
