from .comparing import compare as compare
from .comparing import read_results as read_results
from .comparing import run_study as run_study
from .evaluation import evaluate as evaluate
from .modelling import fit as fit
from .plan.study import Data as Data
from .plan.study import Study as Study
from .summary.results import Results as Results
