"""What the tests share: a recording builder, a reader and program runners. See README.md."""

from .reader import read
from .recording import Recording

__all__ = ["Recording", "read"]
