import numpy as np
import pytest

from app.core.llm.local.quantize import q4_k

pytestmark = pytest.mark.model


def restored(weights):
    import gguf

    return gguf.dequantize(q4_k(weights), gguf.GGMLQuantizationType.Q4_K)


def test_the_reference_reader_restores_weights_better_than_from_q4_0():
    import gguf

    weights = np.random.default_rng(0).normal(0, 0.02, (16, 1024)).astype(np.float32)
    q4_0 = gguf.GGMLQuantizationType.Q4_0
    plain = gguf.dequantize(gguf.quantize(weights, q4_0), q4_0)
    assert (restored(weights) - weights).std() < 0.9 * (plain - weights).std()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 0.5, -0.5, 1e-12])
def test_constant_weights_survive(value):
    assert restored(np.full((2, 256), value, np.float32)) == pytest.approx(value, abs=0.02)
