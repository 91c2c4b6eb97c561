"""Table rows of layers and detection ops. It is imported first, so a family's own rows replace these."""

from newir.translator.table import Renaming, Respelling, renames, respells

renames(
    {
        "softmax": Renaming("softmax"),
        "conv2d": Renaming("conv2d", "Input Filter"),
        "depthwise_conv2d": Renaming("conv2d", "Input Filter"),
        "layer_norm": Renaming("layer_norm", "X Scale Bias"),
    }
)
respells(
    {
        "softmax": Respelling("softmax"),
        "batch_norm": Respelling("batch_norm", "X Mean Variance Scale Bias", {"data_format": "data_layout"}),
        "bilinear_interp": Respelling(
            "bilinear_interp_v2", "X OutSize SizeTensor Scale", {"data_format": "data_layout"}
        ),
        "conv2d": Respelling("conv2d", "Input Filter"),
        "conv2d_transpose": Respelling("conv2d_transpose", "Input Filter output_size"),
        "depthwise_conv2d": Respelling("depthwise_conv2d", "Input Filter"),
        "depthwise_conv2d_transpose": Respelling("depthwise_conv2d_transpose", "Input Filter output_size"),
        "dropout": Respelling(
            "dropout", "X Seed dropout_prob", {"mode": "dropout_implementation", "p": "dropout_prob"}
        ),
        "layer_norm": Respelling("layer_norm", "X Scale Bias"),
        "nearest_interp": Respelling("nearest_interp_v2", "X OutSize SizeTensor Scale", {"data_format": "data_layout"}),
        "pool2d": Respelling("pool2d", "X ksize"),
    }
)
