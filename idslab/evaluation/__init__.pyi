from . import compare as compare
from . import cost as cost
from . import plots as plots
from . import probes as probes
from . import published as published
from . import scores as scores
