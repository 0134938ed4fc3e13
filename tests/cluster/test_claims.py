"""The lifecycle tests of one machine, with `deployment` an operator and its pods."""

from test_lifecycle import *  # noqa: F401, F403
from test_lifecycle_crash import *  # noqa: F401, F403
from test_lifecycle_idle import *  # noqa: F401, F403
from test_lifecycle_mount import *  # noqa: F401, F403
from test_lifecycle_warm import *  # noqa: F401, F403
from test_lifecycle_work import *  # noqa: F401, F403
