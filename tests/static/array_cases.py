"""The cases for the rules of the array libraries, in the notation of `oracle`.

A line gives some names, and then cases in which `F` stands for each of them in turn. A library is
tried on the names that it has a rule for. Lines that are indented continue the one before.
"""

EVERYWHERE = """
exp exp2 expm1 log log2 log10 log1p sqrt cbrt rsqrt erf erfc erfinv lgamma digamma sinc i0 sin cos
  tan sinh cosh tanh asin acos atan asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh
  deg2rad rad2deg radians degrees logit negative neg positive sign sgn square reciprocal abs
  absolute floor ceil trunc rint fix frac fabs round around isnan isinf isfinite isposinf isneginf
  isreal signbit logical_not conj conjugate nan_to_num real angle relu sigmoid: xp.F(a{*s})
imag: xp.F(c{*s})
invert bitwise_not bitwise_invert: xp.F(<<i{*s}|b{*s}>>)
add subtract multiply sub mul maximum minimum fmax fmin floor_divide remainder mod fmod pow power
  float_power divide true_divide div atan2 arctan2 hypot logaddexp logaddexp2 copysign nextafter
  heaviside xlogy not_equal less less_equal greater greater_equal eq ne lt le gt ge isclose
  logical_and logical_or logical_xor: xp.F(<<a{*s n}, a{#n}|f{#n}, f{*s n}|a{n}, <<2|1.5|True>>>>)
add maximum less: !xp.F(f{*s #m n}, f{m #n}); xp.F(a{*s}, a{*s})
bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift left_shift right_shift
  gcd lcm: xp.F(<<i{*s n}|b{n}>>, <<i{#n}|b{n}|1>>)
equal: xp.F(f{*s n}, f{#n})
clip: xp.F(a{*s n}, <<0, 1|f{#n}, None|None, 1.5|min=0|max=f{m 1}>>)
where: !xp.F(b{*s #n}, f{n}, f{#n}); xp.F(b{n}, <<a{n}, <<0|1.5|a{n}>>|1, 0|1.0, a{}>>)
modf frexp: xp.F(f{*s})
ldexp: xp.F(f{*s n}, i{#n})
logical_and logical_or logical_xor: xp.F(b{*s n}, b{#n})
isin: xp.F(i{*s}, i{n})
tril triu: xp.F(a{*s m n}<<|, 1>>)
real imag T mT dtype shape ndim: <<c{m n}|a{m n}>>.F
-: !f{*s #n} <<+|-|*|/|//|%|**|==|!=|<|>=>> f{m n}; a{*s} <<+|-|*|/|//|%|**|<>> a{*s}
  ; a{*s} <<+|-|*|/|//|%|**>> <<2|2.5|1j|True>>; <<2|2.5|1j|True>> <<+|-|*|/|//|**>> a{*s}
  ; a{n} <<+|*|/>> a{}; <<i{n}|b{n}>> <<&|^>> <<i{m 1}|b{n}|1>>; i{n} >> 1; <<-|+|~>>a{*s}
  ; abs(a{*s}); len(f{n *s}); !f{*s m k} @ f{#*s k n}; !f{*s k} @ f{k}; !f{k} @ f{*s k n}
  ; a{m k} @ a{k n}
__getitem__: !=f{m n *s}[<<0|-1|2|:|1:|:-1|::2|1:3|None|...>>, <<0|-2|:|:1|-2:|None|...|5:>>]
  ; !f{m n *s}[<<0|-1|2|:|1:|:-1|::2|None|...>>, <<0|-2|:|:1|None|...>>]
  ; !f{m n}[l{p #q}, l{q}]
  ; ?f{m n *s}[b{m<<| n>>}]; ?f{m n k}[<<:|0|...|l{1}>>, b{<<n|k>>}]; ~f{m n}[<<True|b{}|a{m}>>]
  ; f{m n}[<<(0, 0)|(0, 0),|[[0], [0]],|()>>]; ~f{m}[<<[]|[True]>>]; ~f{m n k}[l{p}, <<:, |>>l{}]
__setitem__: ~[f{m n}.F(<<0|(slice(None), 0)|l{k}|b{m}|...>>, <<1.5|f{#n}|f{1 1 n}>>), x0][1]

zeros ones empty: xp.F(<<$*s|$n|[$m, $n]>><<|, dtype=xp.<<int8|float64|bool|complex64>>>>)
full: xp.F($*s, <<1|1.5|True|1j>><<|, dtype=xp.int16>>)
zeros_like ones_like empty_like: xp.F(a{*s}<<|, dtype=xp.int16>>)
full_like: xp.F(a{*s}, 1<<|, dtype=xp.int16>>)
eye: xp.F($n<<|, $m>><<|, dtype=xp.int8>>)
arange: xp.F(<<$n|$m, $n|-1, $n, 2|$n, -2, <<-1|-3>>>>); ?xp.F(<<2.5|0, 1, 0.25>>)
linspace logspace: xp.F(0, 1, $n)
asarray: xp.F(<<a{*s}|[1, 2]|[[1.5], [2]]|[True]|3|[]|[1, 2], dtype=xp.float32>>)
from_dlpack: ~xp.F(a{n})
meshgrid: xp.F(f{m}, f{n}<<|, f{k}>><<|, indexing="ij"|, indexing="xy">>)
diag: !xp.F(f{<<n|m n>>}<<|, 1|, -2>>)
diagflat: xp.F(f{*s n}<<|, 1|, -2>>)
vander: !xp.F(f{n}<<|, $m>>)
astype: xp.F(a{*s}, xp.<<int8|float64|bool>>)
item: !f{1 <<1|n>>}.F()
tolist: ?a{*s}.F()
to_device: ~f{n}.F(x0.device)
__array_namespace__: f{n}.F().sum(x0)
can_cast: xp.F(xp.int8, xp.int16)
isdtype: xp.F(xp.int8, "integral")
allclose array_equal array_equiv: xp.F(f{n}, f{n})
iscomplexobj isrealobj isscalar is_tensor is_floating_point is_complex: xp.F(f{n})
result_type: xp.F(f{n}, f{n})
promote_types: xp.F(xp.int8, xp.int16)
finfo: xp.F(xp.float32).<<eps|max|min|smallest_normal>>
iinfo: xp.F(xp.int8).<<max|min>>
__array_namespace_info__: ~xp.F()

stack: !xp.F([f{*s n}, f{*s n}]<<|, $axis|, axis=$axis|, axis=-1>>); xp.F((a{n}, a{n}))
concat concatenate cat: !xp.F([f{*s m}, f{*s n}], axis=-1); xp.F([a{m *s}, a{n *s}])
  ; xp.F([f{*s n}] * 3<<|, $axis|, axis=None>>)
vstack row_stack hstack dstack column_stack: !xp.F([f{*s}, f{*s}]); !xp.F((f{m n}, f{<<n|m|m n>>}))
unstack unbind: !xp.F(f{*s n}<<|, axis=$axis>>)
hsplit vsplit dsplit: =xp.F(f{4 2 6}, <<2|[1]|[1, 3]>>)
hsplit: =xp.F(f{6}, <<2|[1]>>)

matrix_transpose linalg.matrix_transpose adjoint: !xp.F(f{*s m n})
ravel flatten: xp.F(a{*s})
permute_dims permute: !xp.F(f{*s n}, $order)
swapaxes swapdims: !xp.F(f{*s n}, $axis, $axis)
moveaxis movedim: xp.F(f{*s m n}, <<$axis, $axis|(0, 1), (-1, 0)>>)
reshape: !xp.F(f{m n 2}, <<(-1,)|($n, -1)|($m, 2, $n)|[2, -1, $m]|(-1, -1)|(3, -1)>>)
squeeze: xp.F(f{#m 1 #n}<<|, 1|, $axis|, $axes>>)
expand_dims unsqueeze: !xp.F(f{*s n}, $axis)
atleast_1d atleast_2d atleast_3d: xp.F(a{*s})
broadcast_to: !xp.F(f{#m #n}, (*$*s, $m, $n))
broadcast_arrays broadcast_tensors: !xp.F(f{#m n}, i{*s m #n})
broadcast_shapes: !xp.F(($m, 1), (<<$n|$k>>,), (1, 1, $n))
tile: xp.F(a{*s}, $*t)
diagonal linalg.diagonal: !xp.F(f{*s m n}<<|, offset=<<1|-1>>>>); =xp.F(f{m n}, offset=4)
diagonal: !xp.F(f{m n k}, 0, $axis, $axis)
flip: xp.F(f{*s n}, $axes)
fliplr flipud: xp.F(a{*s m n})
roll: xp.F(a{*s n}, <<1|1, $axis|(1, 2), (0, 0)|(1, 1), (0, -1)>>)
rot90: xp.F(a{*s m n}<<|, 2|, -1|, 3, (-1, 0)>>)

matmul linalg.matmul: !xp.F(f{*s m k}, f{<<k|k n|#*s k n>>})
inner: !xp.F(f{*s k}, f{*t k})
dot vdot: !xp.F(f{n}, f{n}); xp.F(a{n}, a{n})
outer ger linalg.outer: xp.F(a{m}, a{n})
tensordot linalg.tensordot: xp.F(f{*s m n}, f{m n *t})
tensordot: xp.F(f{m k}, f{k n}, <<0|1|([1], [0])|([-1], [-2])>>)
vecdot linalg.vecdot: xp.F(f{*s #m n}, f{m n})
kron: xp.F(f{*s}, f{*t})
cross linalg.cross: xp.F(f{#m 3}, f{m 3})
einsum: !xp.F("<<ij,jk->ik|ij,jk|ij,jk->|...j,jk->k...>>", f{m n}, f{n k})
  ; xp.F("<<ii->i|ii|ij->|ij->ji>>", a{n n})
trace linalg.trace: xp.F(a{m n})
linalg.inv linalg.cholesky linalg.matrix_exp inverse linalg.det det logdet linalg.slogdet slogdet
  linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh: xp.F(<<f{*s n n}|c{n n}|i{n n}>>)
linalg.matrix_power matrix_power: xp.F(f{*s n n}, <<2|-1>>)
linalg.svd linalg.svdvals linalg.qr linalg.pinv pinverse linalg.matrix_rank linalg.cond
  linalg.matrix_norm: xp.F(<<f{*s m n}|c{m n}>>)
linalg.svd: xp.F(f{*s m n}, full_matrices=False)
linalg.qr: xp.F(f{*s m n}, mode="<<complete|reduced>>"); ~xp.F(f{m n}, mode="r")
linalg.solve: xp.F(f{*s n n}, f{n}); xp.F(f{n n}, f{*s n k}); ~xp.F(f{m n n}, f{m n})
linalg.multi_dot: xp.F([f{<<m |>>k}, f{k n}, f{n<< p|>>}])
linalg.norm linalg.vector_norm norm: xp.F(a{*s n}<<|, axis=$axis|, axis=$axis, keepdims=True>>)
cov corrcoef: =xp.F(f{<<3|2 3|4 2>>}); ~=xp.F(a{m n})

sum prod nansum nanprod mean nanmean std var nanstd nanvar amax amin any all argmax argmin nanargmax
  nanargmin count_nonzero max min nanmax nanmin ptp median nanmedian average:
  xp.F(a{*s n}<<|, $axis|, axis=$axis|, axis=$axes|, axis=$axis, keepdims=$bool>>)
sum mean amax: !xp.F(f{*s n}, axis=$axes, keepdims=$bool)
quantile percentile nanquantile nanpercentile: xp.F(f{*s n}, <<0.5|f{k} / 4>><<|, $axis>>)
cumsum cumprod nancumsum nancumprod: xp.F(a{*s n}<<|, $axis>>)
cumulative_sum cumulative_prod: xp.F(<<a{n}|f{*s n}, axis=$axis>>, include_initial=$bool)
diff: xp.F(a{*s n}<<|, 2|, axis=$axis|, prepend=x0|, append=x0>>)
trapezoid trapz: xp.F(f{*s n}<<|, f{n}|, dx=0.5>>)
sort argsort: xp.F(a{*s n}<<|, axis=$axis>>)

take: xp.F(a{n}, l{k})
nonzero argwhere flatnonzero unique unique_values unique_all unique_counts unique_inverse:
  ?xp.F(a{*s n})
where: ?xp.F(b{*s n})
unique: ?xp.F(i{*s n}, return_counts=$bool, return_inverse=$bool)
bincount: ?xp.F(i{n}<<|, f{n}|, minlength=1>>)
searchsorted: xp.F(f{n}, f{*s})
unravel_index: xp.F(l{*s}, ($m, $n))

fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft:
  xp.F(<<f{*s 4}|c{*s 5}>><<|, n=$k|, n=$k, axis=$axis>>)
fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2 fft.hfft2 fft.ihfft2 fft.fftn fft.ifftn fft.rfftn fft.irfftn
  fft.hfftn fft.ihfftn: xp.F(<<f{m n 4}|c{m 3}>><<|, s=($k, 6), axes=(0, -1)|, (2, 3)>>)
fft.fftfreq fft.rfftfreq: xp.F($n)
fft.fftshift fft.ifftshift: xp.F(a{*s n}<<|, $axes>>)
"""

# PyTorch and NumPy put the axes of index arrays in different places.
MIXED_INDICES = """
__getitem__: f{m n k}[<<l{p}|l{p 1}|0|:|[0, 0]>>, <<l{}|l{1}|0|:|None|...>>, <<l{1}|0|:|None>>]
  ; f{m n k p}[<<l{q}|:>>, <<:|0|None>>, <<l{q}|0|...>>, <<l{q}|:>>]
"""

LIKE_NUMPY = """
-: f{m n}[<<::-1|3:0:-1|::-2>>]; f{m n} + <<[1]|[[1.5]]|(1,)>>
size: f{*s}.F
shape ndim size: xp.F(f{*s})
size: xp.F(f{*s n}, $axis)
unwrap: xp.F(a{*s n})
iscomplex: xp.F(a{*s})
divmod: xp.F(f{*s n}, f{#n})
select: xp.F([b{*s n}, b{n}], [f{n}, 1])
add.reduce subtract.reduce multiply.reduce maximum.reduce minimum.reduce logical_and.reduce
  logical_or.reduce: xp.F(a{*s n}<<|, $axis|, axis=None|, axis=$axis, keepdims=True>>)
add.accumulate subtract.accumulate multiply.accumulate maximum.accumulate minimum.accumulate
  logical_and.accumulate logical_or.accumulate: xp.F(a{*s n}<<|, $axis>>)
add.outer subtract.outer multiply.outer maximum.outer minimum.outer logical_and.outer
  logical_or.outer: xp.F(a{*s}, a{*t})
add.at subtract.at multiply.at maximum.at minimum.at logical_and.at logical_or.at:
  xp.F(f{m n}, l{k}, f{#k n})
add: xp.F(f{#m n}, f{n}, out=d{m n}<<|, where=b{n}>>)
copyto: xp.F(f{*s n}, f{#n})
zeros ones: xp.F($*s, <<int|float|bool|complex|"f4"|"<i2"|"uint8"|xp.dtype("int8")|xp.single>>)
dtype: xp.zeros(2, xp.F("int8"))
-: xp.<<float32|float64|int8|bool_>>(<<1|f{*s}>>); xp.zeros(2, xp.<<double|int_|intp|long|uint>>)
full: xp.F(($m, $n), f{n})
zeros_like: xp.F(f{*s}, shape=$*t)
identity: xp.F($n)
eye tri: xp.F($n<<|, $m|, $m, 1|, k=1>>)
linspace logspace geomspace: xp.F(1, 2<<|, $n|, num=$n, endpoint=False>>); xp.F(f{7}, f{m 1}, $k)
array asanyarray ascontiguousarray asfortranarray: xp.F(<<a{*s}|[1, 2]|[f{n}, f{n}]|1.5>>)
array: !xp.F([f{n}, f{n}]); xp.F(f{*s}, ndmin=2); ~xp.F([[1], [1, 2]], dtype=object)
copy: xp.F(a{*s})
view: ~f{*s 2}.F(<<|xp.int8|xp.int32>>)
fill: f{n}.F(0)
fill_diagonal: xp.F(f{n n}, 0)
compute persist rechunk: a{*s n}.F()
hanning hamming blackman bartlett: xp.F($n)
kaiser: xp.F($n, 2.0)
indices: xp.F($*s)
ix_: xp.F(l{m}, <<l{n}|[0, 1]>>)
tril_indices triu_indices: xp.F($n<<|, 1|, -1|, 0, $m>>)
diag_indices: xp.F($n<<|, 3>>)
ravel_multi_index: xp.F((l{*s}, l{*s}), (2, 3))
block: xp.F([[f{m n}, f{m k}], [f{p n}, f{p k}]]); ~xp.F(<<[f{m}, f{n}]|[[[f{n}]], [[f{n}]]]>>)
append: !xp.F(f{*s m}, <<f{*t}|f{*s n}, -1>>)
delete: xp.F(f{*s n}, <<0|-1>><<|, $axis>>); ?xp.F(f{m n}, <<[0, 0]|l{k}|slice(1, None)>>, 1)
insert: xp.F(f{*s n}, <<0|-1>>, 1.5<<|, $axis>>); ?xp.F(f{m n}, <<0|[0]|[0, 1]>>, f{<<m|m 2>>}, 1)
resize: xp.F(f{*s n}, $*t)
split array_split: =xp.F(f{6 *s}, <<2|3|[1, 4]|[$n]|(2, 9)>>); ?xp.F(f{m n}, <<2|[1]>>, $axis)
split: !xp.F(f{m n}, <<1|2>>, $axis)
transpose: !xp.F(f{*s n}<<|, $order>>); f{m n k}.F(<<|2, 0, 1|(1, 0, 2)|None>>)
reshape: f{m n 2}.F(<<-1|$n, -1|(2, -1)|*x0.shape[:2], 2, 1>>)
flatten: a{*s}.F(<<|"F">>)
squeeze: !xp.F(f{#m 1 #n}, <<1|$axis|$axes>>)
expand_dims: !xp.F(f{*s n}, <<$axes|(0, -1)|axis=$axis>>)
tile: xp.F(f{*s}, $n)
repeat: xp.F(a{*s n}, $k<<|, $axis|, axis=$axis>>); ?xp.F(f{m n}, i{n}, axis=1)
pad: xp.F(a{m n}, <<1|(1, 2)|((1, 2),)|((1, 2), (0, 3))|[(1,), (2,)]>>); ?xp.F(f{m n}, i{2 2})
flip: xp.F(f{*s}<<|, axis=$axis>>)
lib.stride_tricks.sliding_window_view: !xp.F(f{m n}, <<(1, 2)|2, $axis|(2, 2), (0, 0)>>)
lib.stride_tricks.as_strided: xp.F(f{4}<<|, (2, 2), (4, 4)>>)
packbits: xp.F(b{*s <<n|9>>}<<|, $axis>>)
unpackbits: xp.F(xp.ones(($m, $n), xp.uint8)<<|, 0|, -1>>)
matvec: !xp.F(f{*s m k}, f{#*s k})
vecmat: !xp.F(f{*s k}, f{#*s k n})
dot: !xp.F(f{*s k}, f{<<k|*t k n|>>})
outer vdot: xp.F(f{m n}, f{n m})
tensordot linalg.tensordot: !xp.F(f{m k}, f{k n}, axes=<<1|(1, 0)|((0, 1), (1, 0))>>)
vecdot linalg.vecdot: xp.F(f{n #m}, f{n m}, axis=-2)
cross: ~xp.F(f{*s <<2|3>>}, f{<<2|3>>})
trace: xp.F(f{m n *s}<<|, 1|, 0, -1, 0>>)
linalg.norm: xp.F(f{*s m n}, <<None|1>>, <<$axis|(-2, -1)>>, $bool)
linalg.lstsq: xp.F(f{m n}, f{m<<| k>>})[<<0|3>>]
cov corrcoef: =xp.F(f{4 3}, rowvar=$bool); =xp.F(f{4}, f{4})
polyfit: xp.F(f{n}, f{n<<| k>>}, $m)
polyval: xp.F(f{n}, f{*s})
gradient: xp.F(f{3 <<|4>>}<<|, 0.5|, axis=$axis>>)
sort argsort cumsum: xp.F(f{*s n}, <<None|axis=None>>)
partition argpartition: xp.F(f{*s n}, 0<<|, $axis|, None>>)
sort: ~f{n}.F()
partition: ~f{n}.F(0)
lexsort: xp.F((f{*s n}, f{*s n}))
take: xp.F(f{*s n}, <<0|l{*t}|[0, 0]>><<|, $axis|, axis=$axis>>)
take_along_axis: xp.F(f{#m n}, l{m k}, axis=<<1|-1>>)
compress: ?xp.F(b{1}, f{*s n}<<|, $axis>>)
compress: ~f{m n}.F(b{1}, 0)
unique: ?xp.F(i{m n}, return_index=$bool, axis=$axis)
union1d intersect1d setdiff1d setxor1d: ?xp.F(i{m}, i{n})
digitize: xp.F(f{*s}, f{n})
interp: xp.F(<<f{*s}|0.5>>, f{n}, <<f{n}|c{n}>>)
histogram: xp.F(f{*s n}<<|, $k|, f{k}|, [0, 1, 2]>>)
histogram2d: xp.F(f{n}, f{n}<<|, $k|, ($k, $m)>>); ?xp.F(f{n}, f{n}, [0, 1, 2])
convolve correlate: =xp.F(f{m}, f{n}<<|, "full"|, "same"|, "valid">>)
"""

NUMPY = """
-: f{m n}[[[0], [0]]]
frombuffer: ?xp.F(bytes(8)<<|, np.int16|, np.int8, -1>>); xp.F(bytes(8), np.int8, $n)
memmap: xp.F(path, np.int8, "r", shape=($m, $n)); ?xp.F(path, mode="r")
fromiter: xp.F(range(9), int, $n); ?xp.F(range(9), float)
"""

TORCH = """
-: ~f{m n}[<<[[0], [0]]|[l{k}, l{k}]|[l{}, l{}]|[slice(1), 0]|[None, 0]>>]
clamp: xp.F(a{*s n}, <<0, 1|min=0|max=f{m 1}>>)
clamp_min clamp_max: xp.F(a{*s n}, <<0|1.5|f{n}>>)
masked_fill: xp.F(a{*s n}, b{#n}, 0)
where: f{*s n}.F(b{n}, <<0|f{n}>>)
polar complex: xp.F(f{*s n}, f{#n})
lerp: xp.F(f{*s n}, f{n}, <<0.5|f{#n}>>)
addcmul addcdiv: xp.F(f{*s n}, f{n}, f{#n})
div: xp.F(a{n}, 2, rounding_mode="floor")
add: xp.F(a{n}, a{n}, alpha=2)
copy_ add_ mul_: !f{*s #n}.F(f{#n})
zero_ normal_ uniform_ bernoulli_ exponential_ random_ requires_grad_ contiguous cpu: f{*s}.F()
fill_ fill_diagonal_: f{n n}.F(1)
clone resolve_conj resolve_neg msort detach bernoulli poisson rand_like randn_like: xp.F(f{*s})
randint_like: xp.F(f{*s}, <<3|1, 3>>)
data H mH: a{m n}.F
grad: ~f{n}.F
bool byte char short int long half bfloat16 float double cfloat cdouble numpy: a{*s}.F()
to: a{*s}.F(<<xp.half|xp.long|xp.int|xp.float|xp.cfloat|"cpu"|"cpu", xp.int8|a{}|dtype=int>>)
type_as: a{*s}.F(a{n})
type: a{*s}.F(<<xp.int8|xp.FloatTensor|"torch.LongTensor">>); ~f{n}.F()
zeros ones empty rand randn: xp.F(<<$m, $n|$*s|size=$*s|*$*s, 2>>)
new_zeros new_ones new_empty: a{n}.F(<<$m, $n|$*s|$k, dtype=xp.int8>>)
new_full: a{n}.F($*s, 1)
new_tensor: a{n}.F(<<[1, 2]|[[1.5]]|f{*s}>>)
tensor as_tensor: xp.F(<<a{*s}|[1, 2]|[[1.5], [2]]|3|[f{}, f{}]|[1], dtype=xp.half>>)
tensor: ~xp.F([f{1}, f{1}]); ~xp.F([f{n}.numpy()] * 2)
from_numpy: xp.F(a{*s}.numpy())
Size: xp.F($*s)
hann_window hamming_window blackman_window bartlett_window kaiser_window: xp.F($n)
meshgrid: xp.F([f{m}, f{n}], indexing="<<ij|xy>>")
diag_embed: xp.F(a{*s n})
view_as_real: xp.F(c{*s})
view_as_complex: !xp.F(f{*s 2})
tril_indices triu_indices: xp.F($m, $n<<|, 1|, -1>>)
block_diag: xp.F(f{m n}, f{<<k|k p|>>})
cartesian_prod: xp.F(f{m}, f{n}<<|, f{k}>>)
cat: xp.F([<<xp.empty(0)|xp.tensor([])|f{k n}>>, f{m n}], dim=0); xp.F([f{0}, f{m n}], 1)
chunk: =xp.F(f{*s n}, $k<<|, $axis>>)
split: xp.F(f{*s n}, $k<<|, $axis>>)
split split_with_sizes: !xp.F(f{*s 5}, [2, 3], -1)
tensor_split: =xp.F(f{6 *s}, <<2|[1, 4]>>); ?xp.F(f{m n}, $k, $axis); ~xp.F(f{n}, l{1})
dim ndimension nelement numel: f{*s}.F()
numel: xp.F(f{*s})
size: !f{*s n}.F(<<|$axis|dim=$axis>>)
t: !xp.F(f{*s})
transpose: !xp.F(f{*s n}, $axis, $axis)
permute: !f{*s m n}.F(*$order)
view reshape: !f{m n 2}.F(<<-1|$n, -1|(2, -1)|x0.size(0), -1|3, -1>>)
view: ~f{n 2}.F(<<xp.int8|xp.double|dtype=xp.int8|x0.dtype>>)
view_as reshape_as: !f{m n}.F(f{n m})
flatten: !xp.F(f{*s m n}, $axis<<|, $axis>>)
unflatten: !xp.F(f{*s 6}, -1, <<(2, 3)|(-1, 2)|(4, -1)>>)
expand: !f{#m n}.F(<<$m, -1|(2, $m, $n)|-1, $n>>)
expand_as: !f{#m #n}.F(f{*s m n})
repeat: !f{*s}.F(<<2, 3|(2, 1, 2)|2>>)
repeat_interleave: xp.F(f{*s n}, $k<<|, $axis>>); ?xp.F(f{m n}, i{n}, 1); ~xp.F(i{n})
unfold: !f{*s n}.F($axis, <<1|2>>, <<1|2>>)
as_strided: xp.F(f{4}, (2, 2), (1, 1))
flip: f{m n}.F(0, 1)
mm: !xp.F(f{m k}, f{k n})
mv: !xp.F(f{m k}, f{k})
bmm: !xp.F(f{p m k}, f{p k n})
addmm: xp.F(f{#n}, f{m k}, f{k n})
baddbmm: xp.F(f{#m n}, f{p m k}, f{p k n})
einsum: xp.F("ij,jk", [f{m n}, f{n k}])
cdist: !xp.F(f{*s m k}, f{#*s n k})
cholesky cholesky_inverse matrix_exp: xp.F(f{*s n n})
cholesky_solve: xp.F(f{*s n k}, f{#*s n n})
linalg.solve_triangular: xp.F(f{*s n n}, f{#*s n k}, upper=True)
linalg.vecdot: xp.F(f{#n m}, f{n m}, dim=0)
norm linalg.norm linalg.vector_norm: xp.F(f{*s n}, 2, $axis, $bool)
sum mean amax logsumexp argmax any max min median nanmedian: !xp.F(f{*s n}, $axis, $bool)
max min: xp.F(a{*s n}, <<a{n}|dim=$axis>>)
std var std_mean var_mean: xp.F(f{*s n}<<|, $axis|, $axis, False, True|, dim=$axes>>)
  ; ~xp.F(f{n}, False)
aminmax: xp.F(f{*s n}<<|, dim=$axis, keepdim=$bool>>)
mode: xp.F(f{*s n}<<|, $axis|, $axis, True>>)
kthvalue: xp.F(f{*s n}, 1<<|, $axis|, $axis, True>>)
cummax cummin softmax log_softmax logcumsumexp: !xp.F(f{*s n}, $axis)
topk: !xp.F(f{*s n}, <<1|2>><<|, $axis>>)
take: xp.F(f{*s n}, l{*t})
index_select: !xp.F(f{*s n}, $axis, l{k})
take_along_dim: xp.F(f{#m n}, l{m k}, 1); ~xp.F(f{m n}, l{m k})
gather: xp.F(f{m n}, 1, l{#m k})
scatter scatter_add: xp.F(f{m n}, 1, l{#m k}, f{m k})
scatter_reduce: xp.F(f{m n}, 1, l{#m k}, f{m k}, "sum")
index_add index_copy: xp.F(f{m n}, 1, l{k}, f{m k})
index_fill: xp.F(f{m n}, 1, l{k}, 0)
index_put: xp.F(f{m n}, (l{k},), f{n})
masked_scatter: xp.F(f{#m n}, b{m n}, f{40})
masked_select: ?xp.F(f{*s n}, b{n})
narrow: xp.F(f{*s n}, $axis, 0, 1)
select: xp.F(f{*s n}, $axis, 0)
nonzero: ?xp.F(f{*s n}, as_tuple=True)
unique: ?xp.F(f{m n}, dim=$axis, return_inverse=$bool)
bucketize: xp.F(f{*s}, f{n})
histc: xp.F(f{*s}<<|, $n>>)
randint: xp.F(<<3|1, 3>>, <<$*s|size=$*s>>)
randperm: xp.F($n)
normal: xp.F(<<f{*s n}, <<1.0|f{n}>>|0.0, 1.0, $*s>>)
multinomial: xp.F(f{<<|m >>n}, $k, True)
fft.fft fft.rfft: xp.F(f{*s n}, dim=$axis)
stft: xp.F(<<f{<<|m >>20}|c{21}>>, <<8|7>><<|, 3>>, center=$bool, return_complex=True)
istft: ?xp.F(c{<<|m >>5 6}, 8<<|, 3>>); xp.F(c{5 6}, 8, length=9)
"""

JAX = """
at: f{m n}.F[<<0|:, 0|l{k}|l{k}, l{k}|9>>].<<get()|set(1)|add(f{1})|multiply(2)|max(0)>>
  ; !f{m n}.F[<<0|:|l{k}>>].set(f{n}); f{m n}.F[b{m n}].set(0)
nonzero flatnonzero argwhere unique unique_values: ~xp.F(f{m n}, size=3)
bincount: xp.F(i{n}, length=$k)
repeat: ~xp.F(f{n}, 2, total_repeat_length=3)
matmul: xp.F(f{m k}, f{k n}, preferred_element_type=xp.float16)
-: xp.<<exp|sum|asarray|zeros_like|transpose>>(np.ones(2, <<float|int>>)); f{n} + np.ones($n)
"""

# Functions outside a library's main module. `F` is the full name.

NUMPY_OTHERS = """
np.random.random np.random.standard_normal np.random.random_sample np.random.standard_exponential
  rng.random rng.standard_normal rng.standard_exponential: F(<<|$n|$*s|size=$*s>>)
np.random.normal np.random.laplace np.random.gumbel np.random.logistic np.random.uniform
  np.random.beta np.random.lognormal np.random.gamma rng.normal rng.laplace rng.gumbel rng.logistic
  rng.uniform rng.beta rng.lognormal rng.gamma: F(d{#n}, <<2|d{m 1} * 4>><<|, ($m, $n)>>)
np.random.exponential np.random.rayleigh np.random.poisson np.random.chisquare np.random.standard_t
  rng.exponential rng.rayleigh rng.poisson rng.chisquare rng.standard_t:
  F(<<2|d{n}>><<|, ($m, $n)>>)
np.random.randint rng.integers: F(<<3|1, 3|0, i{n}|0, 3, $*s|2, size=$n, dtype=bool>>)
np.random.binomial rng.binomial: F(<<3|i{n}>>, 0.5<<|, ($m, $n)>>)
np.random.rand np.random.randn: F(*$*s)
np.random.multivariate_normal rng.multivariate_normal: !F(d{n}, d{n n}<<|, $k|, $*s>>)
np.random.dirichlet rng.dirichlet: F(d{n}<<|, $k|, $*s>>)
np.random.permutation rng.permutation: F(<<$n|a{n *s}>>)
np.random.choice rng.choice: F(<<$n|a{n}|[1, 2]|f{m n}>><<|, $k|, $*s>>)
np.random.shuffle rng.shuffle: F(f{n})
np.random.seed: F(0)
np.random.default_rng np.random.RandomState: F(0).normal(size=$*s)
np.random.Generator: F(np.random.PCG64(0)).normal(size=$*s)
-: np.random.RandomState(0).<<rand($m, $n)|randn($n)|randint(0, 3, $*s)|random_sample($*s)>>
scipy.special.erf scipy.special.erfc scipy.special.expit scipy.special.logit scipy.special.gammaln:
  F(a{*s})
scipy.special.logsumexp scipy.special.softmax scipy.special.log_softmax: F(a{*s n}<<|, $axis>>)
scipy.linalg.inv scipy.linalg.expm scipy.linalg.cholesky scipy.linalg.svd: F(a{n n})
scipy.linalg.solve scipy.linalg.solve_triangular: F(d{n n}, d{n<<| k>>})
scipy.linalg.cho_factor scipy.linalg.cho_solve:
  scipy.linalg.cho_solve(scipy.linalg.cho_factor(d{n n}), d{n<<| k>>})
scipy.linalg.lstsq: F(d{m n}, d{m<<| k>>})[0]
scipy.linalg.block_diag: F(f{m n}, f{<<k|k p>>})
scipy.spatial.distance.cdist: !F(d{m k}, d{n k})
scipy.fft.fft scipy.fft.ifft scipy.fft.rfft scipy.fft.irfft scipy.fft.hfft scipy.fft.ihfft:
  F(f{*s 4}<<|, $k|, $k, $axis>>)
scipy.fft.fft2 scipy.fft.ifft2 scipy.fft.rfft2 scipy.fft.irfft2 scipy.fft.hfft2 scipy.fft.ihfft2
  scipy.fft.fftn scipy.fft.ifftn scipy.fft.rfftn scipy.fft.irfftn scipy.fft.hfftn scipy.fft.ihfftn:
  F(f{m n 4}<<|, ($k, 6), (0, -1)|, (2, 3)>>)
scipy.fft.fftfreq scipy.fft.rfftfreq: F($n)
scipy.fft.fftshift scipy.fft.ifftshift: F(a{*s n})
scipy.signal.convolve scipy.signal.correlate scipy.signal.fftconvolve scipy.signal.oaconvolve:
  =F(<<d{m}, d{n}|d{4 5}, d{3 2}|d{2 3}, d{3 4}>><<|, "same"|, "valid">>)
scipy.signal.lfilter: F([1, 2], [1], f{*s n}<<|, $axis>>); ~F([1, 2], [1], f{n}, zi=[0])
scipy.signal.filtfilt: F([1, 2], [1], f{*s 9})
scipy.signal.sosfilt scipy.signal.sosfiltfilt: F([[1, 0, 0, 1, 0, 0]], f{*s 12})
scipy.signal.detrend: F(f{*s n})
scipy.signal.hilbert: F(f{*s n}<<|, $k>>)
scipy.signal.resample: F(f{*s n}, $k<<|, axis=$axis>>)
scipy.signal.get_window: F("hann", $n)
anyarray.asarray: F(a{*s}<<|, like=f{}>>)
anyarray.namespace array_api_compat.array_namespace array_api_compat.get_namespace:
  F(f{*s n}).sum(x0, axis=-1)
anyarray.scan: F(a{*s n}<<|, "max"|, axis=$axis>>)
anyarray.native.quantize: F(f{*s}, "<<int4|int8>>")
anyarray.native.frombuffer: F(bytes(200), "<<int4|float32>>", $*s); ?F(bytes(8), "uint2")
anyarray.native.memmap: F(path, "<<int4|float32>>", $*s); ?F(path, "uint2")
"""

TORCH_OTHERS = """
torch.special.erf torch.special.erfc torch.special.expit torch.special.logit torch.special.gammaln:
  F(a{*s})
torch.nn.Parameter torch.nn.Buffer torch.nn.parameter.Parameter torch.nn.parameter.Buffer: F(f{*s})
torch.nn.functional.softmax torch.nn.functional.log_softmax: !F(f{*s n}, $axis)
torch.nn.functional.pad: !F(f{*s n}, <<(1, 2)|(0, 1, 2, 0)|[1]>>)
"""

JAX_OTHERS = """
jax.scipy.special.erf jax.scipy.special.erfc jax.scipy.special.expit jax.scipy.special.logit
  jax.scipy.special.gammaln jax.lax.rsqrt jax.lax.sqrt jax.lax.exp jax.lax.log jax.lax.tanh
  jax.lax.erf jax.lax.logistic jax.lax.stop_gradient jax.device_put jax.device_get
  jax.block_until_ready: F(a{*s})
jax.scipy.special.logsumexp jax.nn.logsumexp jax.nn.softmax jax.nn.log_softmax:
  F(a{*s n}<<|, $axis>>)
jax.scipy.linalg.inv jax.scipy.linalg.expm jax.scipy.linalg.cholesky jax.scipy.linalg.svd: F(f{n n})
jax.scipy.linalg.solve jax.scipy.linalg.solve_triangular: F(f{n n}, f{n<<| k>>})
  ; ~F(f{m n n}, f{m n})
jax.scipy.linalg.cho_factor jax.scipy.linalg.cho_solve:
  jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(f{n n}), f{n<<| k>>})
jax.scipy.linalg.block_diag: F(f{m n}, f{<<k|k p>>})
jax.lax.top_k: !F(f{*s n}, <<1|2>>)
jax.lax.dynamic_slice: !F(f{m n}, (0, 0), (1, <<1|2>>))
jax.lax.dynamic_slice_in_dim: F(f{*s n}, 0, 1<<|, $axis>>)
jax.lax.dynamic_update_slice: F(f{m n}, f{1 #n}, (0, 0))
jax.lax.dynamic_update_slice_in_dim: F(f{m n}, f{1 n}, 0, 0)
jax.lax.conv_general_dilated:
  !F(f{m k 6 7}, f{n k 3 2}, (1, 2), <<"SAME"|"VALID"|((1, 1), (0, 2))>><<|, rhs_dilation=(2, 1)>>)
  ; !F(f{m 6 7 k}, f{3 2 k n}, (2, 1), "<<SAME|VALID>>", dimension_numbers=("NHWC", "HWIO", "NHWC"))
  ; F(f{m 4 7}, f{6 2 3}, (1,), "VALID", feature_group_count=2)
jax.random.key jax.random.PRNGKey: F(0)
jax.random.fold_in: F(jax.random.<<key|PRNGKey>>(0), 1)
jax.random.split: F(jax.random.<<key|PRNGKey>>(0)<<|, $n>>); F(key, $*s)[...]
jax.random.normal jax.random.gumbel jax.random.laplace jax.random.exponential jax.random.cauchy
  jax.random.logistic jax.random.uniform: F(key<<|, $*s|, ($n,), jnp.float16>>)
jax.random.truncated_normal: F(key, 0, f{n}<<|, ($m, $n)>>)
jax.random.bernoulli: F(key<<|, 0.5|, f{*s}|, f{n}, ($m, $n)>>)
jax.random.randint: F(key, ($m, $n), 0, <<3|i{n}>>)
jax.random.permutation: F(key, <<$n|f{n *s}>>)
jax.random.choice: F(key, <<$n|f{n *s}>><<|, $*t>>)
jax.random.categorical: F(key, f{*s n}<<|, $axis|, shape=(2, *$*s)>>)
"""
