"""SciPy and scikit-learn on packed arrays. They read `SCIPY_ARRAY_API` as they are imported, so
`test_libraries.py` runs this in a process of its own."""

import numpy as np
import sklearn
from scipy import fft, special, stats
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler

from anyarray import DType, native

JOBS = {
    "fft": fft.fft,
    "rfftn": fft.rfftn,
    "dct": fft.dct,
    "erf": special.erf,
    "softmax": lambda x: special.softmax(x, axis=1),
    "logsumexp": lambda x: special.logsumexp(x, axis=0),
    "zscore": stats.zscore,
    "describe": lambda x: stats.describe(x).variance,
    "describe, flat": lambda x: stats.describe(x, axis=None).variance,
    "skew": stats.skew,
    "ttest": lambda x: stats.ttest_ind(x[:10], x[10:]).pvalue,
    "pearsonr": lambda x: stats.pearsonr(x[:, 0], x[:, 1]).statistic,
    "pca": lambda x: PCA(2, svd_solver="full").fit_transform(x),
    "scaler": lambda x: MinMaxScaler().fit_transform(x),
}


def main():
    sklearn.set_config(array_api_dispatch=True)
    for dtype in ("int4", "uint12_be", DType.lookup([-3.3, -1, 1, 3.3])):
        packed = native.frombuffer(np.random.default_rng(0).bytes(180), dtype, (20, 6))
        for name, job in JOBS.items():
            ours = job(packed)
            assert isinstance(ours, native.NativeArray), name
            expected = job(np.asarray(packed, native.result_type(packed)))
            np.testing.assert_allclose(
                np.asarray(ours), expected, 1e-4, 1e-5, err_msg=f"{name} {dtype}"
            )
            print(name, dtype)


if __name__ == "__main__":
    main()
