"""What a column's name says of it. The cells alone cannot tell a dose of 1, 2, 3 from a count."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_A-Z]+|[A-Z][^\W\d_A-Z]*|\d+|[#№]")
_INDEX = re.compile(
    r"index|idx|row ?(names?|num(ber)?|index)|level \d|index level \d|unnamed [\d ]+"
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID_WORDS = _words("id ids uuid guid identifier mrn ssn pid uid")
_INDIVIDUALS = _words(
    "account animal client cust customer device donor driver employee individual member mouse "
    "participant patient person player respondent session speaker student subj subject user visitor"
)
_THINGS = _words(
    "case encounter household image invoice job loan order record sample study transaction visit"
)
_NUMBERINGS = _words("# № code hash key name nbr no nr num number ref")  # as in "patient no"
_COUNTERS = _NUMBERINGS | _words(
    "case counter entry example i idx index instance item line n numero nummer obs observation "
    "order rec record row run sample seq sequence serial sl sn sno sr ticket trial"
)
_NOT_IDS = ("acid", "aid", "bid", "lid", "lipid", "mid", "oid", "phid", "quid", "rid", "uid")
_AMOUNTS = _words("avg mean n num number total")
_TIMES = _words("day days hour hours minute minutes month months second seconds time week weeks")
_MEASURES = _words(
    "age altitude amount angle area balance cm concentration cost count current degrees depth "
    "diameter distance dosage dose duration elevation energy experience force frequency "
    "grams height humidity hz income kg km length level load mass mg mileage mm percent "
    "power pressure price quantity radius rate revenue rpm salary score size speed temp "
    "temperature tenure thickness value velocity voltage volume wage wavelength weight "
    "width x y year years z"
)
_KINDS = _words(
    "brand category city class code country county department diagnosis district grade kind model "
    "postcode product region shop sku state store town type zip zipcode zone"
)
_TEXTS = _words(
    "abstract body caption comment comments complaint content desc description feedback headline "
    "message messages msg note notes phrase post query question remarks review reviews sentence "
    "sms subject summary text texts title tweet utterance"
)
_NAMES = _words(
    "addr address adresse author company employer file filename fullname location name names "
    "nom nombre nome path ship shipping street surname url username"
)
_PARTIES = _INDIVIDUALS | _words("billing contact hash owner passenger recipient sender")
_DATES = _words("date dates datetime datum fecha timestamp")
_MOMENTS = _words("at born created dob dt on ts updated when")
_BLANKS = _words("col column field unnamed var")
_LONGEST_SYMBOL = 2  # characters
_BEFORE_ID = _INDIVIDUALS | _THINGS | _KINDS | _COUNTERS - {"i", "n", "sl"}


class Meaning:
    def __init__(self, name: str) -> None:
        self.words = [word.lower() for word in _WORD.findall(name)] or [""]

    @property
    def says_nothing(self) -> bool:
        """a, V1, column_3."""
        return all(len(word) <= _LONGEST_SYMBOL or word in _BLANKS for word in self.words)

    @property
    def is_index(self) -> bool:
        """As pandas and R call the numbers of the rows."""
        return bool(_INDEX.fullmatch(" ".join(self.words)))

    @property
    def is_id(self) -> bool:
        """customer_id, PassengerId, userid; but not id_12, which is one of many features."""
        first, last = self.words[0], self.words[-1]
        if last in _ID_WORDS or (last.endswith("id") and last[:-2] in _BEFORE_ID):
            return True
        if first in _ID_WORDS:
            return last not in _KINDS and (not last.isdigit() or len(last) == 1)
        return len(self.words) == 2 and first in _THINGS and last in _NUMBERINGS - {"code", "name"}

    @property
    def is_individual(self) -> bool:
        """patient, subject_no, userid: someone who may well have several rows."""
        first, *rest = [word for word in self.words if word not in _ID_WORDS] or [""]
        return first.removesuffix("id") in _INDIVIDUALS and _NUMBERINGS.issuperset(rest)

    @property
    def is_counter(self) -> bool:
        """trial, S.No; but not num_item, which says how many."""
        if self.words[-1].endswith("id") and not self.words[-1].endswith(_NOT_IDS):  # orgid
            return True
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
        """order_date; but not spend_to_date, or days_from_date."""
        if len(self.words) > 1 and (
            self.words[-2] in ("since", "to") or self.words[0] in ("days", "years")
        ):
            return False
        return self.words[-1] in _DATES or self.words[:2] == ["date", "of"]

    @property
    def may_be_date(self) -> bool:
        """created_at; but also bytes_created."""
        return self.words[-1] in _MOMENTS or self.words[0] in _DATES

    @property
    def is_kind(self) -> bool:
        return not _KINDS.isdisjoint(self.words)

    @property
    def is_text(self) -> bool:
        """review, ticket_text; but not review_author."""
        return self.words[-1] in _TEXTS

    @property
    def is_name(self) -> bool:
        """full_name, address_line_2, client; but not client_says."""
        if self.is_text:
            return False
        return self.words[-1] in _PARTIES or not _NAMES.isdisjoint(self.words)
