from .audits import audit as audit
from .distractors import as_distractors as as_distractors
from .distractors import shuffled as shuffled
from .frames import rank as rank
from .levels import best_level as best_level
from .preparation import prepare as prepare
from .rankings import Ranking as Ranking
from .running import rank_table as rank_table
