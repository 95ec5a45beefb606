"""The order of each operator's inputs, attributes and outputs in Paddle's registry."""

import re
from typing import NamedTuple

# Each entry is `operators: inputs | attributes > outputs`, and the outputs default to `Out`.
# `old=new` gives an operator's `op_type` and its name in `_C_ops`. `*` marks a list of tensors, and
# `/` separates an attribute's names, among them those of the inputs that may stand for it.
_TABLE = """
abs acos acosh angle as_complex as_real asin asinh assign atan atanh bernoulli bitwise_not ceil conj
    cos cosh digamma eigvals erf erfinv exp expm1 floor gammaln hard_swish=hardswish i0 i0e i1 i1e
    imag is_empty isfinite_v2=isfinite isinf_v2=isinf isnan_v2=isnan l1_norm lgamma log log10 log1p
    log2 logical_not logsigmoid mean=mean_all poisson real reciprocal relu relu6 rsqrt sigmoid sign
    silu sin sinh softsign sqrt square squared_l2_norm standard_gamma swish tan tanh tanh_shrink
    trunc: X
accuracy: Out Indices Label > Accuracy Correct Total
elementwise_add=add bitwise_and bitwise_or bitwise_xor bmm complex copysign elementwise_div=divide
    dot elementwise_pow equal equal_all elementwise_floordiv=floor_divide elementwise_fmax=fmax
    elementwise_fmin=fmin gammaincc greater_equal greater_than elementwise_heaviside=heaviside kron
    less_equal less_than logical_and logical_or logical_xor elementwise_max=maximum
    elementwise_min=minimum elementwise_mul=multiply nextafter not_equal elementwise_mod=remainder
    solve elementwise_sub=subtract swiglu: X Y
sum=add_n broadcast_tensors meshgrid multi_dot: X*
addmm: Input X Y | Beta/beta Alpha/alpha
affine_grid: Theta | output_shape/OutputShape align_corners > Output
reduce_all=all reduce_amax=amax reduce_amin=amin reduce_any=any reduce_max=max reduce_mean=mean
    reduce_min=min: X | dim/axis keep_dim/keepdim
allclose isclose: Input Other | rtol/Rtol atol/Atol equal_nan
range=arange: Start End Step | dtype
arg_max=argmax arg_min=argmin: X | axis keepdims flatten dtype
argsort: X | axis descending stable > Out Indices
as_strided: input | dims stride offset
atan2: X1 X2
batch_norm: X Mean Variance Scale Bias | is_test momentum epsilon data_layout/data_format
    use_global_stats trainable_statistics > Y MeanOut VarianceOut SavedMean SavedVariance
    ReserveSpace
bce_loss: X Label
bicubic_interp_v2=bicubic_interp bilinear_interp_v2=bilinear_interp linear_interp_v2=linear_interp
    nearest_interp_v2=nearest_interp trilinear_interp_v2=trilinear_interp: X OutSize SizeTensor*
    Scale | data_layout/data_format out_d out_h out_w scale interp_method align_corners align_mode
bilinear_tensor_product=bilinear: X Y Weight Bias
bincount: X Weights | minlength
binomial: count prob
bitwise_left_shift bitwise_right_shift: x y | is_arithmetic
cast: X | out_dtype/dtype
celu elu: X | alpha
channel_shuffle: X | groups data_format
cholesky: X | upper
cholesky_solve: X Y | upper
clip: X | min/Min max/Max
concat: X* | axis/AxisTensor
conv2d: Input Filter | strides paddings padding_algorithm dilations groups data_format > Output
conv2d_transpose conv3d_transpose depthwise_conv2d_transpose: Input Filter | strides paddings
    output_padding output_size padding_algorithm groups dilations data_format > Output
conv3d depthwise_conv2d: Input Filter | strides paddings padding_algorithm groups dilations
    data_format > Output
crop_tensor=crop: X | shape/Shape/ShapeTensor offsets/Offsets/OffsetsTensor
cross: X Y | dim/axis
softmax_with_cross_entropy=cross_entropy_with_softmax: Logits Label | soft_label use_softmax
    numeric_stable_mode ignore_index axis > Softmax Loss
cummax cummin: x | axis dtype > out indices
cumprod: X | dim exclusive reverse
cumsum logcumsumexp: X | axis flatten exclusive reverse
determinant=det size=numel slogdeterminant=slogdet: Input
diag_v2=diag: X | offset padding_value
diag_embed: Input | offset dim1 dim2
diagonal trace: Input | offset axis1 axis2
dirichlet: Alpha
dist: X Y | p
dropout: X Seed | dropout_prob/p is_test dropout_implementation/mode seed fix_seed > Out Mask
eig: X > Eigenvalues Eigenvectors
eigh: X | UPLO > Eigenvalues Eigenvectors
eigvalsh: X | UPLO/uplo is_test > Eigenvalues Eigenvectors
einsum: Operands* | equation > Out InnerCache
lookup_table_v2=embedding: Ids W | padding_idx is_sparse/sparse
empty: | shape/ShapeTensor/ShapeTensorList dtype
empty_like ones_like zeros_like: x | dtype
expand_v2=expand: X | shape/Shape/expand_shapes_tensor
expand_as_v2=expand_as: X Y | target_shape
exponential=exponential_: X | lambda/lam
eye: | num_rows num_columns dtype
fill_any=fill increment: X | value
fill_diagonal_tensor: X Y | offset dim1 dim2
flatten_contiguous_range=flatten: X | start_axis stop_axis
flip log_softmax reverse softmax unbind: X | axis
fold: X | output_sizes kernel_sizes strides paddings dilations > Y
frame: X | frame_length hop_length axis
frobenius_norm: X | dim/axis keep_dim reduce_all
fill_constant=full: | shape/ShapeTensor/ShapeTensorList value/ValueTensor dtype
fill_any_like=full_like: X | value dtype
gather: X Index | axis/Axis
gather_nd index_sample: X Index
gaussian_random=gaussian: | shape/ShapeTensor/ShapeTensorList mean std seed dtype
gelu: X | approximate
grid_sampler=grid_sample: X Grid | mode padding_mode align_corners > Output
group_norm: X Scale Bias | epsilon groups data_layout/data_format > Y Mean Variance
gumbel_softmax: X | temperature hard axis
hard_shrink=hardshrink: X | threshold
hard_sigmoid=hardsigmoid: X | slope offset
brelu=hardtanh: X | t_min t_max
hinge_loss: Logits Labels > Loss
histogram: X Weight | bins min max density
huber_loss: X Y | delta > Out Residual
identity_loss: X | reduction
index_add: X Index AddValue | axis
index_put: x indices* value | accumulate
index_select: X Index | dim/axis
instance_norm: X Scale Bias | epsilon > Y SavedMean SavedVariance
inverse: Input > Output
kldiv_loss: X Target | reduction log_target > Loss
kthvalue: X | k axis keepdim > Out Indices
label_smooth: X PriorDist | epsilon
layer_norm: X Scale Bias | epsilon begin_norm_axis > Y Mean Variance
leaky_relu: X | alpha/negative_slope
lerp: X Y Weight
linspace: Start Stop Num | dtype
log_loss: Predicted Labels | epsilon > Loss
logit: X | eps
logspace: Start Stop Num Base | dtype
logsumexp: X | axis keepdim reduce_all
lp_pool2d: x | kernel_size strides paddings ceil_mode exclusive data_format pooling_type
    global_pooling adaptive padding_algorithm norm_type
lstsq: X Y | rcond driver > Solution Residuals Rank SingularValues
lu: X | pivots/pivot > Out Pivots Infos
lu_unpack: X Pivots | unpack_ludata unpack_pivots > Pmat L U
masked_select: X Mask > Y
matmul_v2=matmul: X Y | trans_x/transpose_x trans_y/transpose_y
matrix_power: X | n
matrix_rank: X | tol/TolTensor use_default_tol hermitian
matrix_rank_atol_rtol: x atol rtol | hermitian
max_pool2d_with_index max_pool3d_with_index: X | ksize/kernel_size strides paddings global_pooling
    adaptive ceil_mode > Out Mask
maxout: X | groups axis
mish: X | lambda
mode: X | axis keepdim > Out Indices
multinomial: X | num_samples replacement
multiplex: X* Ids
mv: X Vec
nanmedian: X | axis keepdim mode > Out MedianIndex
nll_loss: X Label Weight | ignore_index reduction > Out Total_weight
where_index=nonzero: Condition
norm: X | axis epsilon is_test > Out Norm
one_hot_v2=one_hot: X | num_classes
ones zeros: | shape dtype
overlap_add: X | hop_length axis
p_norm: X | porder axis epsilon keepdim asvector
pad: X | paddings pad_value
pad3d: X | paddings/Paddings mode value/pad_value data_format
pixel_shuffle: X | upscale_factor data_format
pixel_unshuffle: X | downscale_factor data_format
polygamma: x | n
pool2d pool3d: X | ksize/kernel_size strides paddings ceil_mode exclusive data_format pooling_type
    global_pooling adaptive padding_algorithm
pow: X | factor/y/FactorTensor
prelu: X Alpha | data_format mode
reduce_prod=prod: X | dim/axis keep_dim/keepdim reduce_all
put_along_axis: Input Index Value | Axis/axis Reduce/reduce Include_self/include_self > Result
qr: X | mode > Q R
randint: | low high shape/ShapeTensor/ShapeTensorList dtype
randperm: | n dtype
reduce_as: x target
renorm: X | p axis max_norm
repeat_interleave: X | Repeats/repeats/RepeatsTensor dim/axis
reshape2=reshape: X | shape/Shape/ShapeTensor
roll: X | shifts/ShiftsTensor axis
round: X | decimals
rrelu: X | lower upper is_test > Out Noise
scale: X | scale/ScaleTensor bias bias_after_scale
scatter: X Ids Updates | overwrite
scatter_nd_add: X Index Updates
searchsorted: SortedSequence Values | out_int32 right
selu: X | scale alpha
sequence_mask: X | maxlen/max_len/MaxLenTensor out_dtype > Y
shape: input
shard_index: X | index_num nshards shard_id ignore_value
sigmoid_cross_entropy_with_logits: X Label pos_weight | normalize ignore_index
slice: Input | axes starts/StartsTensor/StartsTensorList ends/EndsTensor/EndsTensorList infer_flags
    decrease_axis
softplus: X | beta threshold
softshrink: X | lambda/threshold
split: X | sections/num/SectionsTensorList axis/AxisTensor
squeeze2=squeeze: X | axes/axis
stack: X* | axis > Y
stanh: X | scale_a scale_b
stft: X Window | n_fft hop_length normalized onesided
strided_slice: Input | axes starts/StartsTensor/StartsTensorList ends/EndsTensor/EndsTensorList
    strides/StridesTensor/StridesTensorList
reduce_sum=sum: X | dim/axis out_dtype/dtype keep_dim/keepdim
svd: X | full_matrices > U S VH
svdvals: x > s
take_along_axis: Input Index | Axis/axis > Result
temporal_shift: X | seg_num shift_ratio data_format
thresholded_relu: X | threshold value
tile: X | repeat_times/RepeatTimes/repeat_times_tensor
top_k_v2=topk: X | k/K axis largest sorted > Out Indices
transpose2=transpose: X | axis/perm
triangular_solve: X Y | upper transpose unitriangular
tril_triu: X | diagonal lower
tril: X | diagonal
tril_indices: | rows cols offset dtype
triu: x | diagonal
triu_indices: | row col offset dtype
unfold: X | kernel_sizes strides paddings dilations > Y
uniform_random=uniform: | shape/ShapeTensor/ShapeTensorList dtype min max seed
unique: X | return_index return_inverse return_counts axis dtype > Out Indices Index Counts
unique_consecutive: X | return_inverse return_counts axis dtype > Out Index Counts
unpool: X Indices | ksize strides paddings/padding output_size data_format
unpool3d: X Indices | ksize strides paddings output_size data_format
unsqueeze2=unsqueeze: X | axes/axis/AxesTensor/AxesTensorList
unstack: X | axis num > Y
warpctc: Logits Label LogitsLength LabelLength | blank norm_by_times > Loss WarpCTCGrad
where: Condition X Y
fractional_max_pool2d fractional_max_pool3d: X | output_size kernel_size random_u return_mask
    > Out Mask
gather_tree: Ids Parents
graph_send_recv=send_u_recv: X Src_index Dst_index | reduce_op out_size/Out_size > Out Dst_count
graph_send_ue_recv=send_ue_recv: X Y Src_index Dst_index | message_op reduce_op out_size/Out_size
    > Out Dst_count
graph_send_uv=send_uv: x y src_index dst_index | message_op > out
hierarchical_sigmoid=hsigmoid_loss: X Label W Bias PathTable PathCode | num_classes is_sparse
    > Out PreOut W_Out
segment_pool: X SegmentIds | pooltype > Out SummedIds
viterbi_decode: Input Transition Length | include_bos_eos_tag > Scores Path
warprnnt: input label input_lengths label_lengths | blank fastemit_lambda > loss warprnntgrad
"""
# The operators whose float64 tests keep their own tolerances, for gradients and for outputs.
OWN_GRADIENT_TOLERANCE = """
bilinear_interp_v2 bilinear_tensor_product cholesky_solve conv2d conv3d cumprod
depthwise_conv2d_transpose grid_sampler group_norm inverse kldiv_loss layer_norm lgamma lp_pool2d
matrix_power max_pool2d_with_index max_pool3d_with_index norm pool3d qr reduce_prod selu
sigmoid_cross_entropy_with_logits softmax_with_cross_entropy solve svd svdvals unpool
""".split()  # noqa: SIM905
OWN_OUTPUT_TOLERANCE = """
bilinear_interp_v2 layer_norm
""".split()  # noqa: SIM905


class Signature(NamedTuple):
    name: str
    inputs: list[str]
    attributes: list[list[str]]
    outputs: list[str]


def _parsed() -> dict[str, Signature]:
    found: dict[str, Signature] = {}
    for entry in re.split(r"\n(?! )", _TABLE.strip()):
        operators, _, rest = entry.partition(":")
        arguments, _, outputs = rest.partition(">")
        inputs, _, attributes = arguments.partition("|")
        slots = (
            inputs.split(),
            [a.split("/") for a in attributes.split()],
            outputs.split() or ["Out"],
        )
        for operator in operators.split():
            found[operator.partition("=")[0]] = Signature(operator.rpartition("=")[2], *slots)
    return found


BY_OP_TYPE = _parsed()
BY_NAME = {signature.name: signature for signature in BY_OP_TYPE.values()}
