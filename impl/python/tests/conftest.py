import sys

from gating import ADAPTERS

sys.path.append(str(ADAPTERS))
