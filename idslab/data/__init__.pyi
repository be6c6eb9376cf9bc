from . import attempts as attempts
from . import captures as captures
from . import clean as clean
from . import meter as meter
from . import prepare as prepare
from . import recent as recent
from . import stream as stream
