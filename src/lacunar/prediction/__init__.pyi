from .averaging import Averaged as Averaged
from .learners import fit_learner as fit_learner
