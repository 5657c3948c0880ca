"""How each op that is not element-wise runs on a GPU.

Most run their own kernel. One has a form here only where its kernel makes a new NumPy array, or calls
something that CuPy lacks, such as `np.maximum.reduce` or `max(initial=...)`.
"""

from tensorglass.runtime.gpu.forms import arithmetic, shaping, state, windows
from tensorglass.runtime.gpu.forms.registry import FORMS

__all__ = ["FORMS", "arithmetic", "shaping", "state", "windows"]
