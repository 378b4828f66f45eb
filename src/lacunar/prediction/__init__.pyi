from .extra_holes import with_more_holes as with_more_holes
from .fitted_strategies import FittedStrategy as FittedStrategy
from .fitted_strategies import fit_strategy as fit_strategy
from .learners import fit_learner as fit_learner
from .models import Model as Model
