- op: fft
  namespace: fft
  args: (Tensor x, /, *, int? n=None, int axis=-1, str norm="backward")
  doc: The discrete Fourier transform along an axis, cut or padded with zeros to n points. The norm is "backward", "ortho" or "forward".
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: ifft
  namespace: fft
  args: (Tensor x, /, *, int? n=None, int axis=-1, str norm="backward")
  doc: The inverse of fft.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: fftn
  namespace: fft
  args: (Tensor x, /, *, int[]? s=None, int[]? axes=None, str norm="backward")
  doc: fft along several axes, all by default, with the sizes in s.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: ifftn
  namespace: fft
  args: (Tensor x, /, *, int[]? s=None, int[]? axes=None, str norm="backward")
  doc: The inverse of fftn.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: fft2
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=(-2, -1), str norm="backward")
  doc: fftn along two axes.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: ifft2
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=(-2, -1), str norm="backward")
  doc: The inverse of fft2.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: rfft
  namespace: fft
  args: (Tensor x, /, *, int? n=None, int axis=-1, str norm="backward")
  doc: The first n // 2 + 1 terms of the fft of a real signal.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: irfft
  namespace: fft
  args: (Tensor x, /, *, int? n=None, int axis=-1, str norm="backward")
  doc: The inverse of rfft, as n real points, by default 2 * (terms - 1).
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: rfftn
  namespace: fft
  args: (Tensor x, /, *, int[]? s=None, int[]? axes=None, str norm="backward")
  doc: rfft along the last of the axes, and fft along the others.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: irfftn
  namespace: fft
  args: (Tensor x, /, *, int[]? s=None, int[]? axes=None, str norm="backward")
  doc: The inverse of rfftn, with the sizes in s.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: rfft2
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=(-2, -1), str norm="backward")
  doc: rfftn along two axes.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: irfft2
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=(-2, -1), str norm="backward")
  doc: The inverse of rfft2.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: hfft
  namespace: fft
  args: (Tensor x, /, *, int? n=None, int axis=-1, str norm="backward")
  doc: The n real terms of the fft of a Hermitian signal, given its first half.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: ihfft
  namespace: fft
  args: (Tensor x, /, *, int? n=None, int axis=-1, str norm="backward")
  doc: The inverse of hfft.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: fftfreq
  namespace: fft
  args: (int n, /, *, float d=1.0, DType? dtype=None, Device? device=None)
  doc: The frequency of each term of an fft of n points that are d apart.
  composite: true

- op: rfftfreq
  namespace: fft
  args: (int n, /, *, float d=1.0, DType? dtype=None, Device? device=None)
  doc: The frequency of each term of an rfft of n points that are d apart.
  composite: true

- op: fftshift
  namespace: fft
  args: (Tensor x, /, *, int[]? axes=None)
  doc: Rolls the term of frequency zero to the middle of each axis.
  composite: true

- op: ifftshift
  namespace: fft
  args: (Tensor x, /, *, int[]? axes=None)
  doc: The inverse of fftshift.
  composite: true

- op: stft
  namespace: signal
  args: (Tensor x, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None)
  doc: >
    The short-time Fourier transform along the last axis, as [..., frequencies, frames]. It is
    one-sided by default if the signal and the window are real.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: istft
  namespace: signal
  args: (Tensor x, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, bool normalized=False, bool onesided=True, int? length=None, bool return_complex=False)
  doc: The signal whose stft is nearest to x, by weighted overlap and addition.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: _dft
  args: (Tensor x, int[] axes, bool inverse, float scale)
  doc: The plain Fourier sums along one or more axes, times the scale.
  domain: complex
  deferrable: true
  infer_meta: dft_meta(x, axes)
  batch: leading
  linear: jointly
  backward: {x: "_dft(grad, axes, !inverse, scale)"}

- op: _real_dft
  args: (Tensor x, float scale)
  doc: The first half of the forward sums along the last axis, times the scale.
  domain: floating
  deferrable: true
  infer_meta: real_dft_meta(x)
  batch: leading
  linear: jointly
  backward: {x: "_real_dft_backward(grad, x.shape, scale)"}

- op: _real_dft_backward
  args: (Tensor grad, int[] shape, float scale)
  doc: The gradient of _real_dft.
  composite: true

- op: _hermitian_dft
  args: (Tensor x, int n, float scale)
  doc: >
    The n inverse sums along the last axis, which holds the first half of a Hermitian sequence, times
    the scale. The imaginary part of a term that is its own mirror image is ignored.
  domain: complex
  deferrable: true
  infer_meta: hermitian_dft_meta(x, n)
  batch: leading
  linear: jointly
  backward: {x: "_hermitian_dft_backward(grad, scale)"}

- op: _hermitian_dft_backward
  args: (Tensor grad, float scale)
  doc: The gradient of _hermitian_dft.
  composite: true

- op: hfftn
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=None, str norm="backward")
  doc: hfft along the last of the axes, after fft along the others.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: ihfftn
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=None, str norm="backward")
  doc: The inverse of hfftn.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: hfft2
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=(-2, -1), str norm="backward")
  doc: hfftn along two axes.
  domain: inexact
  promotion: wide
  amp: wide
  composite: hfftn_composite

- op: ihfft2
  namespace: fft
  args: (Tensor x, int[]? s=None, int[]? axes=(-2, -1), str norm="backward")
  doc: ihfftn along two axes.
  domain: floating
  promotion: wide
  amp: wide
  composite: ihfftn_composite

- op: frame
  namespace: signal
  args: (Tensor x, int frame_length, int hop_length, int axis=-1)
  doc: >
    Frames of the last axis as [..., frame_length, frames], or of axis 0 as [frames, frame_length,
    ...].
  composite: true

- op: overlap_add
  namespace: signal
  args: (Tensor x, int hop_length, int axis=-1)
  doc: The sum of frames that lie as frame gives them, each at its place.
  domain: numeric
  composite: true

- op: get_window
  namespace: signal
  args: (str window, int win_length, bool fftbins=True, DType? dtype=None, *, float? parameter=None, Device? device=None)
  doc: >
    A window of SciPy's, periodic if fftbins is set: "boxcar", "hann", "hamming", "blackman",
    "nuttall", "bartlett", "triang", "cosine" or "bohman", or with a parameter "kaiser", "gaussian"
    or "tukey".
  composite: true
