import mmap

import numpy as np
import pytest

from tensorglass.graph import pages

FLOAT = np.dtype(np.float32)


@pytest.mark.parametrize("allocate", [pages.aligned_empty, pages.lasting_empty])
@pytest.mark.parametrize("shape", [(3,), (7, 33), (1025, 513)])
def test_an_array_starts_on_a_cache_line_and_can_be_written_to_its_end(allocate, shape):
    array = allocate(shape, FLOAT)
    array[...] = 1
    assert (array.shape, array.dtype, array.sum()) == (shape, FLOAT, array.size)
    assert pages.address_of(array) == array.ctypes.data and array.ctypes.data % pages.CACHE_LINE == 0


@pytest.mark.skipif(not hasattr(mmap, "MADV_HUGEPAGE"), reason="only Linux takes this advice")
def test_a_large_lasting_array_starts_on_a_huge_page():
    assert pages.lasting_empty(3 * pages.HUGE_PAGE + 5).ctypes.data % pages.HUGE_PAGE == 0


@pytest.mark.parametrize("allocate", [pages.aligned_empty, pages.lasting_empty])
def test_more_than_the_address_space_is_a_memory_error(allocate):
    with pytest.raises(MemoryError):
        allocate(2**60)
