"""Dates and times in Stata, SPSS and SAS: plain numbers, to which a format gives their meaning."""

import re
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.tables.series import DAY, seconds_of, times_of_day

Package = Literal["Stata", "SPSS", "SAS"]
Sort = Literal["day", "moment", "time", "duration"]

# Seconds from 1970 to each package's day 0: 1 January 1960, or 14 October 1582.
_EPOCHS = {"Stata": -3653 * DAY, "SAS": -3653 * DAY, "SPSS": -141_428 * DAY}
_YEAR_1, _YEAR_10_000 = -719_162 * DAY, 2_932_897 * DAY
_SAS_DAYS = (
    "DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|WEEK(DATE|DATX|DAY|[UVW])|"
    "WORDDAT[EX]|YEAR|YYMON|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(IS|[BE])8601DA|"
    "NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)"
)
_FORMATS: dict[Package, dict[Sort, str]] = {
    "Stata": {"day": "%-?t?d.*", "moment": "%-?t[cC].*"},
    "SPSS": {
        "day": "([AEJS]?DATE|QYR|MOYR|WKYR)[0-9]*",
        "moment": "(DATETIME|YMDHMS)[0-9.]*",
        "time": "TIME[0-9.]*",
        "duration": "[DM]TIME[0-9.]*",
    },
    "SAS": {
        "day": f"({_SAS_DAYS})[0-9.]*",
        "moment": "(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|(IS|[BE])8601D[TNZX])[0-9.]*",
        "time": "(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(IS|[BE])8601T[MZ])[0-9.]*",
    },
}
_NEW_FORMATS: dict[Package, dict[Sort, str]] = {
    "Stata": {"day": "%td", "moment": "%tc", "time": "%tcHH:MM:SS"},
    "SPSS": {"day": "SDATE10", "moment": "DATETIME20", "time": "TIME8", "duration": "DTIME13"},
    "SAS": {"day": "YYMMDD10.", "moment": "DATETIME20.", "time": "TIME8.", "duration": "TIME12."},
}


@attrs.frozen
class Clock:
    package: Package
    sort: Sort

    @classmethod
    def of(cls, package: Package, form: str | None, stored: Floats) -> "Clock | None":
        """The clock that a format stands for. Times past 24 hours are durations."""
        formats = _FORMATS[package].items()
        sort = next((sort for sort, pattern in formats if re.fullmatch(pattern, form or "")), None)
        if sort is None:
            return None
        seconds = stored * cls(package, sort)._tick
        in_a_day = not ((seconds < 0) | (seconds >= DAY)).any()
        if sort == "time" and not in_a_day:
            sort = "duration"
        elif (package, sort) == ("Stata", "moment") and in_a_day and (seconds > 0).any():
            sort = "time"  # Stata keeps a time of day as a moment on its day 0.
        return cls(package, sort)

    @property
    def form(self) -> str | None:
        """A format for a new variable. Stata has none for durations, which stay seconds."""
        return _NEW_FORMATS[self.package].get(self.sort)

    def seconds(self, stored: Floats) -> Floats:
        """Since 1970 for days and moments."""
        return stored * self._tick + self._epoch

    def stored(self, seconds: Floats) -> Floats:
        if self._tick < 1:
            return np.round((seconds - self._epoch) * 1000, 3)
        return (seconds - self._epoch) / self._tick

    def fills(self, values: pd.Series) -> Floats:
        """New cells, at the nearest day where the format shows no more."""
        seconds = seconds_of(values)
        return self.stored(np.round(seconds / DAY) * DAY if self.sort == "day" else seconds)

    def impossible(self, stored: Floats) -> Floats:
        seconds = self.seconds(stored)
        return stored[(seconds < _YEAR_1) | (seconds >= _YEAR_10_000)]

    def values(self, stored: Floats) -> Any:
        if self.sort == "time":
            return times_of_day(self.seconds(stored))
        spans = np.round(self.seconds(stored) * 1e6).astype("timedelta64[us]")
        return spans if self.sort == "duration" else np.datetime64(0, "us") + spans

    @property
    def _epoch(self) -> int:
        return _EPOCHS[self.package] if self.sort in ("day", "moment") else 0

    @property
    def _tick(self) -> float:
        """The seconds in one stored unit."""
        if self.sort == "day" and self.package != "SPSS":
            return DAY
        return 0.001 if self.package == "Stata" and self.sort != "duration" else 1
