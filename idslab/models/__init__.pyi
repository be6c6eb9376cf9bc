from . import autoencoder as autoencoder
from . import baselines as baselines
from . import c_header as c_header
from . import compress as compress
from . import int8 as int8
from . import training as training
