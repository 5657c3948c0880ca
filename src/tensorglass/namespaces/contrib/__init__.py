"""`tf.contrib`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.namespaces import keras as keras
    from tensorglass.namespaces.contrib import (
        cluster_resolver as cluster_resolver,
        crf as crf,
        data as data,
        distributions as distributions,
        eager as eager,
        estimator as estimator,
        framework as framework,
        graph_editor as graph_editor,
        image as image,
        layers as layers,
        learn as learn,
        legacy_seq2seq as legacy_seq2seq,
        lookup as lookup,
        losses as losses,
        metrics as metrics,
        nn as nn,
        opt as opt,
        predictor as predictor,
        rnn as rnn,
        seq2seq as seq2seq,
        signal as signal,
        slim as slim,
        staging as staging,
        stateless as stateless,
        summary as summary,
        tensorboard as tensorboard,
        tpu as tpu,
        training as training,
        util as util,
    )

__getattr__, __dir__ = on_first_use(__name__)
