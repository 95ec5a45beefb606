"""SciPy's functions on Argand's tensors, against the same functions on NumPy's arrays.

SciPy reads SCIPY_ARRAY_API on import, so test_other_libraries.py runs this in a new process.
"""

import numpy as np
from array_api_compat import array_namespace
from scipy import cluster, differentiate, fft, integrate, signal, special, stats
from scipy.optimize import elementwise
from scipy.spatial.transform import Rotation

import argand as ag


def exp(x):
    return array_namespace(x).exp(x)


CALLS = [
    lambda x, y: fft.fft(x),
    lambda x, y: fft.rfft2(x),
    lambda x, y: fft.dct(x),
    lambda x, y: special.logsumexp(x * 1j, b=y),
    lambda x, y: special.softmax(x, axis=0),
    lambda x, y: special.xlogy(x, y),
    lambda x, y: stats.zscore(x),
    lambda x, y: stats.describe(x).kurtosis,
    lambda x, y: stats.entropy(x, y),
    lambda x, y: stats.ttest_ind(x, y).pvalue,
    lambda x, y: stats.pearsonr(x, y, axis=1).statistic,
    lambda x, y: stats.quantile(x, 0.3, axis=1),
    lambda x, y: stats.gmean(x, axis=1),
    lambda x, y: signal.fftconvolve(x, y),
    lambda x, y: signal.hilbert(x),
    lambda x, y: signal.resample(x, 4),
    lambda x, y: cluster.vq.whiten(x),
    lambda x, y: integrate.cumulative_trapezoid(x),
    lambda x, y: integrate.tanhsinh(exp, x[0], y[0]).integral,
    lambda x, y: differentiate.derivative(exp, x).df,
    lambda x, y: elementwise.find_root(lambda t, c: t**3 - c, (0 * x, x + 2), args=(x,)).x,
    lambda x, y: Rotation.from_rotvec(x[:, :3]).apply(y[:, :3]),
]


def main():
    arrays = np.random.default_rng(0).uniform(0.5, 2, (2, 6, 16))
    assert array_namespace(ag.asarray(arrays), 1.0) is ag
    for number, call in enumerate(CALLS):
        print(number)
        result = call(*ag.to_tensor(arrays))
        assert isinstance(result, ag.Tensor)
        np.testing.assert_allclose(result.numpy(), call(*arrays), 1e-10, 1e-12, strict=True)

    # SciPy called Argand's operators, so the tape saw them.
    x = ag.to_tensor(arrays[0], stop_gradient=False)
    special.logsumexp(x).backward()
    np.testing.assert_allclose(x.grad.numpy(), special.softmax(arrays[0]), 1e-12)
