"""Starting a process that outlives the command which starts it."""

import subprocess
import sys
from typing import Any

# The arguments of `Popen` with which a child gets neither its parent's Ctrl+C nor, on Windows, a window.
DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
