"""`tf.test`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.stubs import StubOutForTesting as StubOutForTesting, mock as mock
    from tensorglass.api.platform.test_case import TestCase as TestCase
    from tensorglass.api.platform.testing import (
        assert_equal_graph_def as assert_equal_graph_def,
        compute_gradient as compute_gradient,
        compute_gradient_error as compute_gradient_error,
        get_temp_dir as get_temp_dir,
        gpu_device_name as gpu_device_name,
        is_built_with_cuda as is_built_with_cuda,
        is_built_with_cuda as is_built_with_gpu_support,
        is_built_with_rocm as is_built_with_rocm,
        is_gpu_available as is_gpu_available,
        main as main,
        test_src_dir_path as test_src_dir_path,
    )

__getattr__, __dir__ = on_first_use(__name__)
