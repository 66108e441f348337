"""The findings in NumPy and PyTorch that op set 2 adds, shown by the libraries with no adapter."""

import math

import ml_dtypes
import numpy as np
import pytest
import torch
from torch.nn import functional


def bfloat16(*values):
    return torch.tensor(values, dtype=torch.bfloat16)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_numpy_takes_a_single_exponent_of_a_half_for_a_root():
    bases = np.float32([-np.inf, -0.0])
    assert str(np.power(bases, np.float32([0.5, 0.5])).tolist()) == "[inf, 0.0]"
    assert str(np.power(bases, np.float32(0.5)).tolist()) == "[nan, -0.0]"


def test_numpy_leaves_bfloat16_unsorted_around_a_nan():
    assert np.argsort(np.array([1, np.nan, 0], np.float16)).tolist() == [2, 0, 1]
    assert np.argsort(np.array([1, np.nan, 0], ml_dtypes.bfloat16)).tolist() == [0, 1, 2]


def test_numpy_keeps_running_sums_in_float16():
    terms, total = np.float16([2048, 1, 1]), np.zeros(1, np.float16)
    np.add.at(total, [0, 0, 0], terms)
    assert (np.cumsum(terms)[-1], total[0]) == (2048, 2048)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_torchs_log_softmax_takes_another_rows_maximum(dtype):
    # The kernel's vectors hold 16 elements with AVX2, and 32 with AVX-512.
    x = torch.zeros(1, 32, dtype=dtype)
    x[0, [8, 16]] = 100
    assert torch.log_softmax(x.float(), 0).count_nonzero() == 0
    assert torch.log_softmax(x, 0).min() == -math.inf


def test_torchs_remainder_is_nan_where_the_quotient_overflows():
    a, b = torch.full([32], torch.finfo().max), torch.tensor(0.5)
    assert torch.remainder(a[0], b) == 0
    assert torch.remainder(a, b).isnan().all()


def test_torchs_dot_product_rounds_each_term():
    a, b = bfloat16(1 + 2**-7, -1), bfloat16(1 + 2**-7, 1 + 2**-6)
    assert (a[None] @ b, a @ b) == (2**-14, 0)


def test_torchs_product_with_a_strided_vector_rounds_each_term():
    a, b = bfloat16([1 + 2**-7, -1], [0, 0]), bfloat16(1 + 2**-7, 0, 1 + 2**-6)[::2]
    assert ((a @ b.contiguous())[0], (a @ b)[0]) == (2**-14, 0)


def test_torchs_attention_to_few_keys_loses_a_nan():
    query, few, many = torch.full([1] * 4, math.nan), torch.ones([1] * 4), torch.ones(1, 1, 32, 1)
    assert functional.scaled_dot_product_attention(query, many, many).isnan()
    assert functional.scaled_dot_product_attention(query, few, few) == 0


def test_torchs_group_norm_of_channels_last_loses_the_variance():
    x = torch.tensor([[[[9999.0, 10001.0]]] * 2])
    assert torch.group_norm(x, 1).max() == pytest.approx(1, abs=1e-3)
    assert torch.group_norm(x.contiguous(memory_format=torch.channels_last), 1).max() > 300


def test_torchs_batch_norm_of_a_view_rounds_its_scale():
    x, mean, variance = bfloat16([3, 3]), bfloat16(0, 0), bfloat16(7).expand(2)
    assert functional.batch_norm(x, mean, variance.contiguous())[0, 0] == 1.1328125
    assert functional.batch_norm(x, mean, variance)[0, 0] == 1.140625


@pytest.mark.parametrize("slope", [math.inf, math.nan])
def test_torchs_prelu_multiplies_zero_by_the_slope(slope):
    assert torch.prelu(torch.zeros(1), torch.tensor([slope])).isnan()


def test_torch_quantizes_a_huge_value_to_the_wrong_end():
    x = torch.tensor([2.0**30, 2.0**31])
    assert torch.quantize_per_tensor(x, 1.0, 128, torch.quint8).int_repr().tolist() == [255, 0]


def test_torch_refuses_to_quantize_channels_last_along_the_last_axis():
    x, rest = torch.zeros(1, 2, 1, 2), (torch.ones(2), torch.zeros(2).long(), 3, torch.qint8)
    torch.quantize_per_channel(x, *rest)
    with pytest.raises(RuntimeError, match="only for axis = 0 or 1"):
        torch.quantize_per_channel(x.contiguous(memory_format=torch.channels_last), *rest)
