from . import diagrams as diagrams
from . import lesson as lesson
from . import sliders as sliders
