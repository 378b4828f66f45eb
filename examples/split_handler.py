"""A split handler in plain NumPy. Run this file, or import it to register `proxy`."""

import attrs
import numpy as np

import lacunar
from lacunar.strategies import SplitHandler


@attrs.frozen
class Proxy(SplitHandler):
    """A hole is divided by a linear guess at its side, from the column that guesses best."""

    name = "proxy"

    def learn(self, level):
        lines = []
        for split in level:
            seen = split.sides != 0
            x, right = level.table.values[split.rows[seen]], split.sides[seen] > 0
            centre = np.nansum(x, axis=0) / np.maximum((~np.isnan(x)).sum(axis=0), 1)
            x = np.nan_to_num(x - centre)
            slope = right @ x / np.maximum((x * x).sum(axis=0), 1e-300)
            explained = slope * (right @ x)
            explained[split.column] = -1
            j = explained.argmax()
            lines.append((j, centre[j], slope[j]))
        return {"line": np.array(lines)}

    def route(self, stored, holes):
        column, centre, slope = stored["line"][holes.splits].T
        x = holes.table.values[holes.rows, column.astype(int)]
        right = np.clip(holes.shares[:, 1] + np.nan_to_num(slope * (x - centre)), 0, 1)
        return np.column_stack([1 - right, right])


lacunar.register(Proxy)

if __name__ == "__main__":
    print(lacunar.grow_tree(lacunar.datasets.heart(), "disease", missing="proxy"))
