from .audits import audit as audit
from .distractors import as_distractors as as_distractors
from .distractors import shuffled as shuffled
from .levels import best_level as best_level
from .rankings import Ranking as Ranking
from .ranks import rank as rank
from .table_ranking import rank_table as rank_table
