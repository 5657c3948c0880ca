"""tf.image and tf.contrib.image."""

import numpy as np

from oracle.observe import ramp, values_only


def _picture(*shape):
    return (ramp(*shape) + 1.5) / 3.25


def _bytes(*shape):
    return (_picture(*shape) * 255).astype("uint8")


def _both(tf):
    """One image and a batch, of which the second's height and width are not known."""
    return tf.constant(_picture(3, 4, 1)), tf.placeholder_with_default(
        _picture(2, 2, 3, 1), [2, None, None, 1]
    )


def flips(tf):
    image = tf.image
    changes = image.flip_left_right, image.flip_up_down, image.transpose, image.rot90
    return [change(x) for change in changes for x in _both(tf)], image.rot90(
        _picture(2, 3, 1), tf.constant(-1)
    )


def crops_and_pads(tf):
    image = tf.image
    return [
        [
            image.crop_to_bounding_box(x, 1, 1, 1, 2),
            image.pad_to_bounding_box(x, 1, 0, 4, 4),
            image.resize_with_crop_or_pad(x, 4, 2),
            image.central_crop(x, 0.5),
            image.resize_image_with_pad(x, 2, 4),
            lambda x=x: image.crop_to_bounding_box(x, 2, 2, 2, 2),
            lambda x=x: image.pad_to_bounding_box(x, 2, 2, 3, 3),
        ]
        for x in _both(tf)
    ]


def augmentations(tf):
    tf.set_random_seed(3)
    image, x = tf.image, tf.constant(_bytes(2, 3, 3))
    return [
        [
            flip(one)
            for flip in (image.random_flip_left_right, image.random_flip_up_down)
            for one in _both(tf)
        ],
        [tf.random_crop(x, [1, 2, 3]), image.random_brightness(x, 0.3), image.random_contrast(x, 0.5, 1.5)],
        [image.random_hue(_picture(1, 2, 3), 0.2), image.random_saturation(_picture(1, 2, 3), 0.5, 1.5)],
        tf.shape(image.random_jpeg_quality(_picture(8, 8, 3), 50, 90)),
        lambda: tf.random_crop(x, [3, 3, 3]),
    ]


def standardization(tf):
    return [tf.image.per_image_standardization(x) for x in (*_both(tf), _bytes(2, 2, 1), np.ones([2, 2, 1]))]


def pixel_types(tf):
    convert, x = tf.image.convert_image_dtype, _bytes(1, 2, 1)
    return [
        [
            convert(x, tf.float32),
            convert(x, tf.int16),
            convert(x.astype("int16") * 99, tf.uint8),
            convert(x, tf.uint8),
        ],
        [
            convert(ramp(3), tf.uint8, True),
            convert(ramp(3), tf.float64),
            convert(np.int32([2**30]), tf.int8, True),
        ],
    ]


def colors(tf):
    image, x = tf.image, tf.constant(_picture(1, 3, 3))
    spaces = "rgb_to_hsv hsv_to_rgb rgb_to_yiq yiq_to_rgb rgb_to_yuv yuv_to_rgb rgb_to_grayscale"
    adjustments = "brightness contrast gamma hue saturation"
    return [
        [getattr(image, name)(x) for name in spaces.split()],
        [[image.grayscale_to_rgb(one) for one in _both(tf)], image.rgb_to_grayscale(_bytes(1, 2, 3))],
        [
            getattr(image, "adjust_" + name)(y, 0.4)
            for name in adjustments.split()
            for y in (x, _bytes(1, 2, 3))
        ],
    ]


def resizing(tf):
    image, x = tf.image, tf.constant(_picture(1, 2, 3, 1))
    methods = image.resize_bilinear, image.resize_nearest_neighbor, image.resize_bicubic
    options = {}, {"align_corners": True}, {"half_pixel_centers": True}
    resized = [method(x, [3, 2], **option) for method in methods for option in options]
    return [
        [(y, tf.gradients(y, x, ramp(1, 3, 2, 1))) for y in resized],
        [image.resize_images(one, [2, 2], image.ResizeMethod.AREA) for one in _both(tf)],
        [image.resize_area(x, [1, 2], True), image.resize(x, [4, 4], preserve_aspect_ratio=True)],
        image.resize(_bytes(2, 2, 1), [2, 2]),
    ]


def regions(tf):
    image, x = tf.image, tf.constant(_picture(2, 3, 4, 1))
    boxes, ones = tf.constant([[0.1, 0.2, 0.8, 1.1], [0.9, 0.0, 0.2, 0.5]]), [1, 1, 1, 1]
    crops = image.crop_and_resize(x, boxes, [1, 0], [2, 2], extrapolation_value=-1)
    return [
        [crops, tf.gradients(crops, [x, boxes]), image.crop_and_resize(x, boxes, [0, 0], [1, 2], "nearest")],
        image.extract_glimpse(x, [2, 2], [[0.0, 0.0], [0.1, 0.2]]),
        image.extract_patches(x, [1, 2, 2, 1], [1, 2, 2, 1], ones, "SAME"),
        tf.extract_image_patches(x, [1, 2, 2, 1], ones, [1, 2, 2, 1], "VALID"),
        tf.extract_volume_patches(x[None], [1, 2, 2, 2, 1], [1, 1, 2, 2, 1], "VALID"),
        lambda: image.crop_and_resize(x, boxes, [2, 0], [2, 2]),
    ]


def suppression_among_hundreds(tf):
    random, image = np.random.RandomState(0), tf.image
    boxes, scores = random.rand(400, 4).astype("float32"), random.permutation(400).astype("float32") / 400
    overlaps = random.rand(400, 400).astype("float32")
    return [
        image.non_max_suppression(boxes, scores, 400, 0.2, 0.1),
        image.non_max_suppression(boxes, scores, 90, 0.3),
        image.non_max_suppression_with_scores(boxes, scores, 70, 0.3),
        image.non_max_suppression_overlaps(
            np.maximum(overlaps, np.eye(400, dtype="float32")), scores, 400, 0.95
        ),
    ]


def suppression(tf):
    boxes = np.float32([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 2, 1, 3], [1, 3.1, 0, 2.1]])
    scores, image = np.float32([0.9, 0.8, 0.3, 0.6]), tf.image
    return [
        image.non_max_suppression(boxes, scores, 3),
        image.non_max_suppression_padded(boxes, scores, 3, 0.5, 0.7, True),
        image.non_max_suppression_with_scores(boxes, scores, 4, 1.0, 0.1, 0.5),
        image.non_max_suppression_overlaps(np.maximum(_picture(4, 4), np.eye(4, dtype="float32")), scores, 3),
        image.combined_non_max_suppression(boxes[None, :, None], _picture(1, 4, 2), 2, 3),
    ]


def drawing(tf):
    boxes = np.float32([[[0, 0, 0.7, 0.7], [0.4, -0.5, 2, 1], [1, 0, 0, 1]]])
    draw = tf.image.draw_bounding_boxes
    return [
        [draw(tf.zeros([1, 4, 4, 1]), boxes), draw(tf.zeros([1, 3, 2, 3]), boxes)],
        draw(tf.zeros([1, 3, 2, 3]), boxes, colors=_picture(1, 4)),
        lambda: draw(tf.zeros([1, 3, 2, 2]), boxes),
    ]


def distorted_boxes(tf):
    sample, boxes = tf.image.sample_distorted_bounding_box, np.float32([[[0.1, 0.2, 0.5, 0.9]]])
    return [
        [sample([40, 57, 3], boxes, seed, min_object_covered=0.7) for seed in range(1, 7)],
        sample([9, 9, 1], tf.zeros([0, 0, 4]), 1, 2, 0.1, [0.5, 2], [0.2, 0.4], 9, True),
        sample([40, 57, 3], boxes, 1, min_object_covered=1.0, area_range=[0.01, 0.02]),
        lambda: sample([9, 9, 1], tf.zeros([0, 0, 4])),
        lambda: sample([9, 9, 1], boxes * 2),
    ]


def differences(tf):
    image, x = tf.image, tf.constant(_picture(1, 3, 3, 2))
    return [
        image.total_variation(x),
        image.total_variation(x[0]),
        image.image_gradients(x),
        image.sobel_edges(x),
    ]


def similarity(tf):
    image, a = tf.image, tf.constant(_picture(2, 12, 13, 2))
    b = a * 0.8 + _picture(2, 13, 12, 2).transpose(0, 2, 1, 3) * 0.2
    return [
        [image.psnr(a, b, 1.0), image.psnr(_bytes(2, 2, 1), _bytes(2, 2, 1) // 2, 255)],
        [image.ssim(a, b, 1.0), image.ssim(a[0], b[0], 1.0, 3, 0.5, 0.1, 0.2)],
        lambda: image.ssim(a[:, :5], b[:, :5], 1.0),
    ]


@values_only
def similarity_at_several_scales(tf):
    a = tf.constant(_picture(2, 12, 13, 2))
    return tf.image.ssim_multiscale(a, a[:, ::-1] * 0.2 + a * 0.7, 1.0, (0.3, 0.3, 0.4), 3)


def codecs(tf):
    image, x = tf.image, tf.constant(_bytes(2, 3, 3))
    png, jpeg = image.encode_png(x), image.encode_jpeg(tf.fill([8, 16, 3], np.uint8(99)))
    return [
        [image.decode_png(png), image.decode_png(png, 4), image.decode_png(png, dtype=tf.uint16)],
        [image.decode_jpeg(jpeg, 1, 8), image.decode_and_crop_jpeg(jpeg, [1, 2, 1, 2])],
        [image.extract_jpeg_shape(jpeg), image.is_jpeg(jpeg), image.is_jpeg(png)],
        image.adjust_jpeg_quality(tf.fill([2, 2, 3], 0.5), 80),
        lambda: image.decode_png(b"not an image"),
    ]


@values_only
def any_format(tf):
    gif = b"GIF89a\1\0\1\0\x80\0\0\1\2\3\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
    bmp = b"BM:\0\0\0\0\0\0\x006\0\0\0(\0\0\0\1\0\0\0\1\0\0\0\1\0\x18\0" + bytes(24) + b"\1\2\3\0"
    image = tf.image
    return [
        [image.decode_gif(gif), image.decode_bmp(bmp), image.decode_image(bmp, dtype=tf.float32)],
        [image.decode_image(gif), image.decode_image(gif, expand_animations=False)],
        image.decode_image(image.encode_png(_bytes(1, 2, 1)), 3),
        lambda: image.decode_image(b"not an image"),
    ]


def projections(tf):
    image, x = tf.contrib.image, tf.constant(_picture(2, 3, 4, 1))
    turned = image.rotate(x, [0.4, -2.0], "BILINEAR")
    slant = [1, 0.2, 0.3, -0.1, 0.9, 0.4, 0.05, 0.02]
    shifts = image.translations_to_projective_transforms([[1.0, 2.0]])
    return [
        [turned, image.rotate(x[0], 1.0), image.rotate(_bytes(3, 3), 0.7, "BILINEAR")],
        [image.translate(x, [1.0, -1.0]), image.transform(x, slant, "BILINEAR", [2, 3])],
        image.compose_transforms(shifts, image.angles_to_projective_transforms(0.5, 4.0, 6.0)),
        image.matrices_to_flat_transforms(image.flat_transforms_to_matrices(slant) * 2),
    ]


@values_only
def projection_gradients(tf):
    x = tf.constant(_picture(2, 3, 4, 1))
    return tf.gradients(tf.contrib.image.rotate(x, [0.4, -2.0], "BILINEAR") * x, x)
