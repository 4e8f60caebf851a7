"""The conformance cases for the driver and OpenCL rigs, where each kernel takes a second to compile.

A pattern is FAMILY:CASE, as in the recordings, and only * is special in it.
"""

# The driver rig: each must stay on the device. Experts and graph networks cannot run there, because they read
# a kernel's verdict on their indices.
ON_DRIVER = (
    "backend.attention.backward:composite[plain]",
    "backend.attention.forward:composite[causal]",
    "backend.attention.forward:dropout_mask_as_input",
    "backend.batch_statistics:gen_stats_after_a_convolution",
    "backend.block_scaling:nvfp4_matmul",
    "backend.convolution:add_bias_relu[apart-f16-nhwc]",
    "backend.convolution:precision[bf16-FORWARD]",
    "backend.matmul:bias_and_activation[RELU_FWD-(1, 1, 24)]",
    "backend.matmul:precision[f16]",
    "backend.normalization:backward[f16-rms]",
    "backend.normalization:forward[f16-layer]",
    "backend.pointwise:booleans_are_written_eight_to_a_byte",
    "backend.pointwise:by_value_scalar_is_read_at_each_execution[f32]",
    "backend.pointwise:causal_mask",
    "backend.pointwise:integer_arithmetic_is_exact[*]",
    "backend.pointwise:mode[TAN]",
    "backend.reduction:types[f16]",
    "backend.resample:resample[average-f16-*]",
    "backend.resample:resample[max-f16-*]",
    "backend.rotary_embedding:partial_and_scaled[FWD]",
    "backend.views:concatenate[0]",
    "legacy.activation:forward[bf16-SWISH]",
    "legacy.causal_convolution:types[f32-nhw]",
    "legacy.convolution:indexing[flipped*-nhwc-*]",
    "legacy.convolution:pointers_need_only_element_alignment[f16-Forward]",
    "legacy.convolution_fused:z_is_y[1-f16-nhwc]",
    "legacy.ctc:logits[f32-nchw-0-cudnnCTCLoss]",
    "legacy.dropout:both_passes_share_a_mask[nchw-f32]",
    "legacy.fused_ops:convolution_with_statistics[1x1-all]",
    "legacy.fused_ops:finalize[training-f16]",
    "legacy.lrn:types_and_blends[f16-nhwc-channels]",
    "legacy.multi_head_attention:training[whole]",
    "legacy.reduction:axes[nchw-channels-AMAX]",
    "legacy.rnn:inference_with_equal_lengths[LSTM-f16]",
    "legacy.rnn:projection[SEQ_MAJOR_UNPACKED]",
    "legacy.rnn:stacked_with_uneven_lengths[GRU-BATCH_MAJOR_UNPACKED]",
    "legacy.spatial_transformer:sampler[nchw-f32]",
    "legacy.tensor_arithmetic:five_dimensions",
    "legacy.transform:blended_fold[f16]",
)

# The OpenCL rig: oneDNN's convolutions and products, and our kernels with a GPU's own f16 conversions.
ON_GPU_KERNELS = (
    *ON_DRIVER,
    "backend.attention.forward:composite[padded]",
    "backend.convolution:fused_relu_keeps_nan_when_asked[*-nhwc]",
    "backend.experts:modes[SCATTER-two-batches]",
    "backend.matmul:batches[crossed]",
    "legacy.accuracy:every_16_bit_value_rounds_to_nearest_even[*-1.5]",
    "legacy.accuracy:large_layers[f16-nhwc]",
    "legacy.convolution:blends[0.5-0-f16-*]",
    "legacy.convolution:int8_keeps_small_weights[*]",
    "legacy.convolution:layouts_are_independent[pitched-*]",
    "legacy.convolution:precision[*f16-nhwc-*]",
    "legacy.softmax:special_value_stays_in_its_row[LOG-inf]",
)
