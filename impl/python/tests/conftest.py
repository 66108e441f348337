import sys

from gating import ADAPTERS, HELPERS

sys.path += [str(ADAPTERS), str(HELPERS)]
