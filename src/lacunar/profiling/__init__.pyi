from .profiles import Profile as Profile
from .survey import profile as profile
