"""Text in another encoding than UTF-8, which is all that pyreadstat writes.

Older Stata files and SAS transport files keep text in padded fields. So each text that is not
ASCII is written as a numbered stand-in that is long enough, and then replaced in the file.
"""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from lacunar.files.variables import Variable

_STAND_IN = re.compile(rb"\x01~([0-9a-f]{6})~*\x02")


@attrs.define
class StandIns:
    encoding: str
    _numbers: dict[bytes, int] = attrs.field(factory=dict)

    def text(self, text: str) -> str:
        """Raises `UnicodeEncodeError` if the encoding lacks a letter."""
        if text.isascii():
            return text
        number = self._numbers.setdefault(stored := text.encode(self.encoding), len(self._numbers))
        return f"\x01~{number:06x}".ljust(len(stored) - 1, "~") + "\x02"

    def variable(self, variable: Variable) -> Variable:
        values = variable.values
        if variable.is_text:
            codes, distinct = pd.factorize(values)
            values = np.array([self.text(each) for each in distinct], dtype=object)[codes]
        labels = {code: self.text(label) for code, label in variable.labels.items()}
        title = self.text(variable.title or "")
        return attrs.evolve(variable, values=values, labels=labels, title=title)

    def restore(self, path: Path, padding: bytes) -> None:
        texts = list(self._numbers)

        def restored(found: re.Match[bytes]) -> bytes:
            return texts[int(found[1], 16)].ljust(len(found[0]), padding)

        if texts:
            path.write_bytes(_STAND_IN.sub(restored, path.read_bytes()))
