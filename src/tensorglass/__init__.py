"""TensorFlow 1.15's namespace: `import tensorglass as tf`. Our own additions are in `tensorglass.glass`."""

from typing import TYPE_CHECKING

from tensorglass.graph import registry as _registry
from tensorglass.namespaces.lazy import on_first_use
from tensorglass.ops import catalog as _catalog, core as _core, operators as _operators

if TYPE_CHECKING:
    from tensorglass.api.data.specs import (
        SparseTensorSpec as SparseTensorSpec,
        TensorSpec as TensorSpec,
        TypeSpec as TypeSpec,
    )
    from tensorglass.api.eager.mode import (
        disable_eager_execution as disable_eager_execution,
        enable_eager_execution as enable_eager_execution,
        function as function,
    )
    from tensorglass.api.eager.py_function import py_function as py_function
    from tensorglass.api.lookup.initializers import (
        tables_initializer as initialize_all_tables,
        tables_initializer as tables_initializer,
    )
    from tensorglass.api.metrics.classes import confusion_matrix as confusion_matrix
    from tensorglass.api.module import Module as Module
    from tensorglass.api.platform.compat import (
        COMPILER_VERSION as COMPILER_VERSION,
        GIT_VERSION as GIT_VERSION,
        GIT_VERSION as __git_version__,
        GRAPH_DEF_VERSION as GRAPH_DEF_VERSION,
        GRAPH_DEF_VERSION_MIN_CONSUMER as GRAPH_DEF_VERSION_MIN_CONSUMER,
        GRAPH_DEF_VERSION_MIN_PRODUCER as GRAPH_DEF_VERSION_MIN_PRODUCER,
        VERSION as VERSION,
        control_flow_v2_enabled as control_flow_v2_enabled,
        disable_v2_behavior as disable_v2_behavior,
        keep_v1_behavior as disable_control_flow_v2,
        keep_v1_behavior as disable_tensor_equality,
        keep_v1_behavior as disable_v2_tensorshape,
        load_op_library as load_op_library,
        newaxis as newaxis,
        refuse_v2_behavior as enable_control_flow_v2,
        refuse_v2_behavior as enable_tensor_equality,
        refuse_v2_behavior as enable_v2_behavior,
        refuse_v2_behavior as enable_v2_tensorshape,
    )
    from tensorglass.api.platform.logging import get_logger as get_logger
    from tensorglass.api.variables.collections import (
        assert_variables_initialized as assert_variables_initialized,
        global_variables as all_variables,
        global_variables as global_variables,
        global_variables_initializer as global_variables_initializer,
        global_variables_initializer as initialize_all_variables,
        local_variables as local_variables,
        local_variables_initializer as initialize_local_variables,
        local_variables_initializer as local_variables_initializer,
        model_variables as model_variables,
        moving_average_variables as moving_average_variables,
        report_uninitialized_variables as report_uninitialized_variables,
        trainable_variables as trainable_variables,
        variables_initializer as initialize_variables,
        variables_initializer as variables_initializer,
    )
    from tensorglass.api.variables.initializers import (
        Constant as constant_initializer,
        GlorotNormal as glorot_normal_initializer,
        GlorotUniform as glorot_uniform_initializer,
        Ones as ones_initializer,
        Orthogonal as orthogonal_initializer,
        RandomNormal as random_normal_initializer,
        RandomUniform as random_uniform_initializer,
        TruncatedNormal as truncated_normal_initializer,
        UniformUnitScaling as uniform_unit_scaling_initializer,
        VarianceScaling as variance_scaling_initializer,
        Zeros as zeros_initializer,
    )
    from tensorglass.api.variables.partitioned import (
        create_partitioned_variables as create_partitioned_variables,
        fixed_size_partitioner as fixed_size_partitioner,
        min_max_variable_partitioner as min_max_variable_partitioner,
        variable_axis_size_partitioner as variable_axis_size_partitioner,
    )
    from tensorglass.api.variables.scopes import (
        AUTO_REUSE as AUTO_REUSE,
        VariableScope as VariableScope,
        get_local_variable as get_local_variable,
        get_variable as get_variable,
        get_variable_scope as get_variable_scope,
        no_regularizer as no_regularizer,
        variable_op_scope as variable_op_scope,
        variable_scope as variable_scope,
    )
    from tensorglass.api.variables.templates import make_template as make_template
    from tensorglass.autodiff.custom import (
        custom_gradient as custom_gradient,
        grad_pass_through as grad_pass_through,
        recompute_grad as recompute_grad,
    )
    from tensorglass.autodiff.gradients import (
        UnconnectedGradients as UnconnectedGradients,
        gradients as gradients,
        hessians as hessians,
    )
    from tensorglass.autodiff.tape import GradientTape as GradientTape
    from tensorglass.autodiff.terms import AggregationMethod as AggregationMethod
    from tensorglass.graph.composite import (
        IndexedSlices as IndexedSlices,
        SparseTensor as SparseTensor,
        SparseTensorValue as SparseTensorValue,
        convert_to_tensor_or_indexed_slices as convert_to_tensor_or_indexed_slices,
        convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
    )
    from tensorglass.graph.conversion import (
        constant as constant,
        convert_to_tensor as convert_to_tensor,
        is_tensor as is_tensor,
        register_tensor_conversion_function as register_tensor_conversion_function,
    )
    from tensorglass.graph.defaults import (
        add_to_collection as add_to_collection,
        add_to_collections as add_to_collections,
        colocate_with as colocate_with,
        container as container,
        control_dependencies as control_dependencies,
        device as device,
        executing_eagerly as executing_eagerly,
        get_collection as get_collection,
        get_collection_ref as get_collection_ref,
        get_default_graph as get_default_graph,
        get_default_session as get_default_session,
        init_scope as init_scope,
        name_scope as name_scope,
        op_scope as op_scope,
        reset_default_graph as reset_default_graph,
    )
    from tensorglass.graph.device_spec import DeviceSpec as DeviceSpec
    from tensorglass.graph.dtypes import (
        QUANTIZED_DTYPES as QUANTIZED_DTYPES,
        DType as DType,
        as_dtype as as_dtype,
        bfloat16 as bfloat16,
        bool as bool,
        complex64 as complex64,
        complex128 as complex128,
        float16 as float16,
        float16 as half,
        float32 as float32,
        float64 as double,
        float64 as float64,
        int8 as int8,
        int16 as int16,
        int32 as int32,
        int64 as int64,
        qint8 as qint8,
        qint16 as qint16,
        qint32 as qint32,
        quint8 as quint8,
        quint16 as quint16,
        resource as resource,
        string as string,
        uint8 as uint8,
        uint16 as uint16,
        uint32 as uint32,
        uint64 as uint64,
        variant as variant,
    )
    from tensorglass.graph.errors import OpError as OpError
    from tensorglass.graph.graph import Graph as Graph
    from tensorglass.graph.importer import import_graph_def as import_graph_def
    from tensorglass.graph.keys import GraphKeys as GraphKeys
    from tensorglass.graph.operation import Operation as Operation
    from tensorglass.graph.registry import (
        NotDifferentiable as NoGradient,
        NotDifferentiable as NotDifferentiable,
        NotDifferentiable as no_gradient,
        RegisterGradient as RegisterGradient,
    )
    from tensorglass.graph.shapes import (
        Dimension as Dimension,
        TensorShape as TensorShape,
        dimension_at_index as dimension_at_index,
        dimension_value as dimension_value,
    )
    from tensorglass.graph.static_values import constant_value as get_static_value
    from tensorglass.graph.tensor import Tensor as Tensor
    from tensorglass.graph.tensor_proto import (
        make_ndarray as make_ndarray,
        make_tensor_proto as make_tensor_proto,
    )
    from tensorglass.namespaces import (
        app as app,
        audio as audio,
        bitwise as bitwise,
        compat as compat,
        config as config,
        contrib as contrib,
        data as data,
        debugging as debugging,
        distribute as distribute,
        distributions as distributions,
        dtypes as dtypes,
        errors as errors,
        estimator as estimator,
        feature_column as feature_column,
        flags as flags,
        gfile as gfile,
        graph_util as graph_util,
        image as image,
        initializers as initializers,
        io as io,
        keras as keras,
        layers as layers,
        linalg as linalg,
        logging as logging,
        lookup as lookup,
        losses as losses,
        manip as manip,
        math as math,
        metrics as metrics,
        nest as nest,
        nn as nn,
        python_io as python_io,
        quantization as quantization,
        queue as queue,
        random as random,
        raw_ops as raw_ops,
        resource_loader as resource_loader,
        saved_model as saved_model,
        sets as sets,
        signal as signal,
        sparse as sparse,
        spectral as spectral,
        strings as strings,
        summary as summary,
        test as test,
        tpu as tpu,
        train as train,
        version as version,
    )
    from tensorglass.ops.array.blocks import (
        batch_to_space as batch_to_space,
        batch_to_space_nd as batch_to_space_nd,
        depth_to_space as depth_to_space,
        required_space_to_batch_paddings as required_space_to_batch_paddings,
        space_to_batch as space_to_batch,
        space_to_batch_nd as space_to_batch_nd,
        space_to_depth as space_to_depth,
    )
    from tensorglass.ops.array.filling import (
        fill as fill,
        linspace as lin_space,
        linspace as linspace,
        meshgrid as meshgrid,
        one_hot as one_hot,
        ones as ones,
        ones_like as ones_like,
        range as range,
        sequence_mask as sequence_mask,
        zeros as zeros,
        zeros_like as zeros_like,
    )
    from tensorglass.ops.array.gathering import (
        batch_gather as batch_gather,
        boolean_mask as boolean_mask,
        dynamic_partition as dynamic_partition,
        dynamic_stitch as dynamic_stitch,
        gather as gather,
        gather_nd as gather_nd,
    )
    from tensorglass.ops.array.joining import (
        concat as concat,
        parallel_stack as parallel_stack,
        repeat as repeat,
        split as split,
        stack as stack,
        tile as tile,
        unstack as unstack,
    )
    from tensorglass.ops.array.padding import pad as pad
    from tensorglass.ops.array.scattering import (
        scatter_nd as scatter_nd,
        tensor_scatter_add as tensor_scatter_add,
        tensor_scatter_add as tensor_scatter_nd_add,
        tensor_scatter_sub as tensor_scatter_nd_sub,
        tensor_scatter_sub as tensor_scatter_sub,
        tensor_scatter_update as tensor_scatter_nd_update,
        tensor_scatter_update as tensor_scatter_update,
    )
    from tensorglass.ops.array.searching import (
        searchsorted as searchsorted,
        setdiff1d as setdiff1d,
        unique as unique,
        unique_with_counts as unique_with_counts,
        unravel_index as unravel_index,
        where as where,
        where_v2 as where_v2,
    )
    from tensorglass.ops.array.shaping import (
        bitcast as bitcast,
        broadcast_dynamic_shape as broadcast_dynamic_shape,
        broadcast_static_shape as broadcast_static_shape,
        broadcast_to as broadcast_to,
        ensure_shape as ensure_shape,
        expand_dims as expand_dims,
        guarantee_const as guarantee_const,
        invert_permutation as invert_permutation,
        matrix_transpose as matrix_transpose,
        rank as rank,
        reshape as reshape,
        shape as shape,
        shape_n as shape_n,
        size as size,
        squeeze as squeeze,
        transpose as transpose,
    )
    from tensorglass.ops.array.slicing import (
        reverse as reverse,
        reverse as reverse_v2,
        reverse_sequence as reverse_sequence,
        roll as roll,
        slice as slice,
        strided_slice as strided_slice,
    )
    from tensorglass.ops.array.sorting import argsort as argsort, sort as sort
    from tensorglass.ops.checks import (
        add_check_numerics_ops as add_check_numerics_ops,
        assert_equal as assert_equal,
        assert_greater as assert_greater,
        assert_greater_equal as assert_greater_equal,
        assert_integer as assert_integer,
        assert_less as assert_less,
        assert_less_equal as assert_less_equal,
        assert_near as assert_near,
        assert_negative as assert_negative,
        assert_non_negative as assert_non_negative,
        assert_non_positive as assert_non_positive,
        assert_none_equal as assert_none_equal,
        assert_positive as assert_positive,
        assert_proper_iterable as assert_proper_iterable,
        assert_rank as assert_rank,
        assert_rank_at_least as assert_rank_at_least,
        assert_rank_in as assert_rank_in,
        assert_same_float_dtype as assert_same_float_dtype,
        assert_scalar as assert_scalar,
        assert_that as Assert,
        assert_type as assert_type,
        check_numerics as check_numerics,
        is_non_decreasing as is_non_decreasing,
        is_numeric_tensor as is_numeric_tensor,
        is_strictly_increasing as is_strictly_increasing,
        verify_tensor_all_finite as verify_tensor_all_finite,
    )
    from tensorglass.ops.control.cond import case as case, cond as cond, switch_case as switch_case
    from tensorglass.ops.control.higher_order import (
        foldl as foldl,
        foldr as foldr,
        map_fn as map_fn,
        scan as scan,
    )
    from tensorglass.ops.control.loops import while_loop as while_loop
    from tensorglass.ops.control.tensor_array import TensorArray as TensorArray
    from tensorglass.ops.core import (
        gated_tuple as tuple,
        group as group,
        identity as identity,
        identity_n as identity_n,
        no_op as no_op,
        placeholder as placeholder,
        placeholder_with_default as placeholder_with_default,
        stop_gradient as stop_gradient,
        timestamp as timestamp,
    )
    from tensorglass.ops.image.crops import (
        extract_image_patches as extract_image_patches,
        extract_volume_patches as extract_volume_patches,
    )
    from tensorglass.ops.image.geometry import random_crop as random_crop
    from tensorglass.ops.io.printing import print_and_pass as Print, print_values as print
    from tensorglass.ops.io.readers import (
        FixedLengthRecordReader as FixedLengthRecordReader,
        IdentityReader as IdentityReader,
        ReaderBase as ReaderBase,
        TextLineReader as TextLineReader,
        TFRecordReader as TFRecordReader,
        WholeFileReader as WholeFileReader,
    )
    from tensorglass.ops.io.whole_files import (
        matching_files as matching_files,
        read_file as read_file,
        write_file as write_file,
    )
    from tensorglass.ops.linalg.decompositions import (
        cholesky as cholesky,
        qr as qr,
        self_adjoint_eig as self_adjoint_eig,
        self_adjoint_eigvals as self_adjoint_eigvals,
        svd as svd,
    )
    from tensorglass.ops.linalg.diagonals import (
        diag as diag,
        diag_part as diag_part,
        eye as eye,
        matrix_band_part as matrix_band_part,
        matrix_diag as matrix_diag,
        matrix_diag_part as matrix_diag_part,
        matrix_set_diag as matrix_set_diag,
        trace as trace,
    )
    from tensorglass.ops.linalg.functions import sqrtm as matrix_square_root
    from tensorglass.ops.linalg.norms import norm as norm
    from tensorglass.ops.linalg.solving import (
        cholesky_solve as cholesky_solve,
        matrix_determinant as matrix_determinant,
        matrix_inverse as matrix_inverse,
        matrix_solve as matrix_solve,
        matrix_solve_ls as matrix_solve_ls,
        matrix_triangular_solve as matrix_triangular_solve,
    )
    from tensorglass.ops.math.arithmetic import (
        abs as abs,
        accumulate_n as accumulate_n,
        add as add,
        add_n as add_n,
        ceil as ceil,
        div as div,
        div_no_nan as div_no_nan,
        divide as divide,
        floor as floor,
        floor_div as floor_div,
        floordiv as floordiv,
        floormod as floormod,
        floormod as mod,
        maximum as maximum,
        minimum as minimum,
        multiply as multiply,
        negative as negative,
        pow as pow,
        realdiv as realdiv,
        reciprocal as reciprocal,
        rint as rint,
        round as round,
        rsqrt as rsqrt,
        scalar_mul as scalar_mul,
        sign as sign,
        sqrt as sqrt,
        square as square,
        squared_difference as squared_difference,
        subtract as subtract,
        truediv as truediv,
        truncatediv as truncatediv,
        truncatemod as truncatemod,
    )
    from tensorglass.ops.math.casts import (
        angle as angle,
        cast as cast,
        complex as complex,
        conj as conj,
        imag as imag,
        real as real,
        saturate_cast as saturate_cast,
        to_bfloat16 as to_bfloat16,
        to_complex64 as to_complex64,
        to_complex128 as to_complex128,
        to_double as to_double,
        to_float as to_float,
        to_int32 as to_int32,
        to_int64 as to_int64,
    )
    from tensorglass.ops.math.clipping import (
        clip_by_average_norm as clip_by_average_norm,
        clip_by_global_norm as clip_by_global_norm,
        clip_by_norm as clip_by_norm,
        clip_by_value as clip_by_value,
        global_norm as global_norm,
    )
    from tensorglass.ops.math.einsum import einsum as einsum
    from tensorglass.ops.math.histograms import (
        bincount as bincount,
        histogram_fixed_width as histogram_fixed_width,
        histogram_fixed_width_bins as histogram_fixed_width_bins,
    )
    from tensorglass.ops.math.logic import (
        equal as equal,
        greater as greater,
        greater_equal as greater_equal,
        is_finite as is_finite,
        is_inf as is_inf,
        is_nan as is_nan,
        less as less,
        less_equal as less_equal,
        logical_and as logical_and,
        logical_not as logical_not,
        logical_or as logical_or,
        logical_xor as logical_xor,
        not_equal as not_equal,
    )
    from tensorglass.ops.math.matmul import (
        cross as cross,
        matmul as matmul,
        sparse_matmul as sparse_matmul,
        tensordot as tensordot,
    )
    from tensorglass.ops.math.reductions import (
        arg_max as arg_max,
        arg_min as arg_min,
        argmax as argmax,
        argmin as argmin,
        count_nonzero as count_nonzero,
        reduce_all as reduce_all,
        reduce_any as reduce_any,
        reduce_logsumexp as reduce_logsumexp,
        reduce_max as reduce_max,
        reduce_mean as reduce_mean,
        reduce_min as reduce_min,
        reduce_prod as reduce_prod,
        reduce_sum as reduce_sum,
    )
    from tensorglass.ops.math.scans import cumprod as cumprod, cumsum as cumsum
    from tensorglass.ops.math.segments import (
        segment_max as segment_max,
        segment_mean as segment_mean,
        segment_min as segment_min,
        segment_prod as segment_prod,
        segment_sum as segment_sum,
        unsorted_segment_max as unsorted_segment_max,
        unsorted_segment_mean as unsorted_segment_mean,
        unsorted_segment_min as unsorted_segment_min,
        unsorted_segment_prod as unsorted_segment_prod,
        unsorted_segment_sqrt_n as unsorted_segment_sqrt_n,
        unsorted_segment_sum as unsorted_segment_sum,
    )
    from tensorglass.ops.math.sparse_segments import (
        sparse_segment_mean as sparse_segment_mean,
        sparse_segment_sqrt_n as sparse_segment_sqrt_n,
        sparse_segment_sum as sparse_segment_sum,
    )
    from tensorglass.ops.math.special import (
        betainc as betainc,
        digamma as digamma,
        igamma as igamma,
        igammac as igammac,
        lbeta as lbeta,
        lgamma as lgamma,
        polygamma as polygamma,
        zeta as zeta,
    )
    from tensorglass.ops.math.transcendental import (
        acos as acos,
        acosh as acosh,
        asin as asin,
        asinh as asinh,
        atan as atan,
        atan2 as atan2,
        atanh as atanh,
        cos as cos,
        cosh as cosh,
        erf as erf,
        erfc as erfc,
        exp as exp,
        expm1 as expm1,
        log as log,
        log1p as log1p,
        log_sigmoid as log_sigmoid,
        sigmoid as sigmoid,
        sin as sin,
        sinh as sinh,
        tan as tan,
        tanh as tanh,
    )
    from tensorglass.ops.parsing.csv import decode_csv as decode_csv
    from tensorglass.ops.parsing.examples import decode_json_example as decode_json_example
    from tensorglass.ops.parsing.features import (
        FixedLenFeature as FixedLenFeature,
        FixedLenSequenceFeature as FixedLenSequenceFeature,
        SparseFeature as SparseFeature,
        VarLenFeature as VarLenFeature,
        parse_example as parse_example,
        parse_single_example as parse_single_example,
        parse_single_sequence_example as parse_single_sequence_example,
    )
    from tensorglass.ops.parsing.tensors import (
        decode_compressed as decode_compressed,
        decode_raw as decode_raw,
        parse_tensor as parse_tensor,
        serialize_tensor as serialize_tensor,
    )
    from tensorglass.ops.python import numpy_function as numpy_function, py_func as py_func
    from tensorglass.ops.quantized.conversions import (
        dequantize as dequantize,
        quantize as quantize,
        quantize_v2 as quantize_v2,
    )
    from tensorglass.ops.quantized.fake import (
        fake_quant_with_min_max_args as fake_quant_with_min_max_args,
        fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient,
        fake_quant_with_min_max_vars as fake_quant_with_min_max_vars,
        fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient,
        fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel,
        fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient,  # noqa: E501
    )
    from tensorglass.ops.quantized.layers import quantized_concat as quantized_concat
    from tensorglass.ops.queues.accumulators import (
        ConditionalAccumulator as ConditionalAccumulator,
        ConditionalAccumulatorBase as ConditionalAccumulatorBase,
        SparseConditionalAccumulator as SparseConditionalAccumulator,
    )
    from tensorglass.ops.queues.classes import (
        FIFOQueue as FIFOQueue,
        PaddingFIFOQueue as PaddingFIFOQueue,
        PriorityQueue as PriorityQueue,
        QueueBase as QueueBase,
        RandomShuffleQueue as RandomShuffleQueue,
    )
    from tensorglass.ops.random.rejection import (
        random_gamma as random_gamma,
        random_poisson as random_poisson,
    )
    from tensorglass.ops.random.sampling import (
        multinomial as multinomial,
        random_normal as random_normal,
        random_shuffle as random_shuffle,
        random_uniform as random_uniform,
        truncated_normal as truncated_normal,
    )
    from tensorglass.ops.random.seeds import get_seed as get_seed, set_random_seed as set_random_seed
    from tensorglass.ops.signal.fourier import (
        fft as fft,
        fft2d as fft2d,
        fft3d as fft3d,
        ifft as ifft,
        ifft2d as ifft2d,
        ifft3d as ifft3d,
    )
    from tensorglass.ops.sparse.arithmetic import (
        sparse_add as sparse_add,
        sparse_maximum as sparse_maximum,
        sparse_minimum as sparse_minimum,
        sparse_reduce_max as sparse_reduce_max,
        sparse_reduce_max_sparse as sparse_reduce_max_sparse,
        sparse_reduce_sum as sparse_reduce_sum,
        sparse_reduce_sum_sparse as sparse_reduce_sum_sparse,
        sparse_softmax as sparse_softmax,
        sparse_tensor_dense_matmul as sparse_tensor_dense_matmul,
    )
    from tensorglass.ops.sparse.construction import (
        sparse_mask as sparse_mask,
        sparse_merge as sparse_merge,
        sparse_placeholder as sparse_placeholder,
        sparse_tensor_to_dense as sparse_tensor_to_dense,
        sparse_to_dense as sparse_to_dense,
        sparse_to_indicator as sparse_to_indicator,
    )
    from tensorglass.ops.sparse.rearranging import (
        sparse_concat as sparse_concat,
        sparse_fill_empty_rows as sparse_fill_empty_rows,
        sparse_reorder as sparse_reorder,
        sparse_reset_shape as sparse_reset_shape,
        sparse_reshape as sparse_reshape,
        sparse_retain as sparse_retain,
        sparse_slice as sparse_slice,
        sparse_split as sparse_split,
        sparse_transpose as sparse_transpose,
    )
    from tensorglass.ops.sparse.serializing import (
        deserialize_many_sparse as deserialize_many_sparse,
        serialize_many_sparse as serialize_many_sparse,
        serialize_sparse as serialize_sparse,
    )
    from tensorglass.ops.sparse.sets import edit_distance as edit_distance
    from tensorglass.ops.state.assignment import (
        assign as assign,
        assign_add as assign_add,
        assign_sub as assign_sub,
        count_up_to as count_up_to,
    )
    from tensorglass.ops.state.scatter import (
        batch_scatter_update as batch_scatter_update,
        scatter_add as scatter_add,
        scatter_div as scatter_div,
        scatter_max as scatter_max,
        scatter_min as scatter_min,
        scatter_mul as scatter_mul,
        scatter_nd_add as scatter_nd_add,
        scatter_nd_sub as scatter_nd_sub,
        scatter_nd_update as scatter_nd_update,
        scatter_sub as scatter_sub,
        scatter_update as scatter_update,
    )
    from tensorglass.ops.state.variables import (
        Variable as Variable,
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
        disable_resource_variables as disable_resource_variables,
        enable_resource_variables as enable_resource_variables,
        is_variable_initialized as is_variable_initialized,
        resource_variables_enabled as resource_variables_enabled,
        variable_creator_scope as variable_creator_scope,
    )
    from tensorglass.ops.strings.conversions import (
        as_string as as_string,
        decode_base64 as decode_base64,
        encode_base64 as encode_base64,
        string_to_number as string_to_number,
    )
    from tensorglass.ops.strings.editing import (
        reduce_join as reduce_join,
        string_join as string_join,
        string_split as string_split,
        string_strip as string_strip,
        substr as substr,
    )
    from tensorglass.ops.strings.hashing import (
        fingerprint as fingerprint,
        string_to_hash_bucket as string_to_hash_bucket,
        string_to_hash_bucket_fast as string_to_hash_bucket_fast,
        string_to_hash_bucket_strong as string_to_hash_bucket_strong,
    )
    from tensorglass.ops.strings.patterns import regex_replace as regex_replace
    from tensorglass.proto import (
        AttrValue as AttrValue,
        ConfigProto as ConfigProto,
        Event as Event,
        GPUOptions as GPUOptions,
        GraphDef as GraphDef,
        GraphOptions as GraphOptions,
        HistogramProto as HistogramProto,
        LogMessage as LogMessage,
        MetaGraphDef as MetaGraphDef,
        NameAttrList as NameAttrList,
        NodeDef as NodeDef,
        OptimizerOptions as OptimizerOptions,
        RunMetadata as RunMetadata,
        RunOptions as RunOptions,
        SessionLog as SessionLog,
        Summary as Summary,
        SummaryMetadata as SummaryMetadata,
        TensorInfo as TensorInfo,
    )
    from tensorglass.runtime.session import InteractiveSession as InteractiveSession, Session as Session

__version__ = "1.15.5"  # programs branch on this; our own version is in the package's metadata
__getattr__, __dir__ = on_first_use(__name__)
_registry.loaders.append(_catalog.load_all)
