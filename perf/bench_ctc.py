"""CTC's costs and gradients beside PyTorch, which is given its log-probabilities ready made."""

import pytest
import torch

from .race import PYTORCH, assert_agree, bound, describe

# Time steps, batch, symbols, labels.
BATCHES = {
    "characters": (400, 16, 29, 80),
    "word-pieces": (150, 16, 1000, 30),
    "text-lines": (32, 64, 80, 10),
}


@pytest.mark.parametrize("name", BATCHES)
def test_ctc(cudnn, handle, race, name):
    steps, batch, symbols, count = BATCHES[name]
    scores = torch.randn(steps, batch, symbols).log_softmax(2).requires_grad_()
    labels = torch.randint(1, symbols, (batch * count,), dtype=torch.int32)
    counts, lengths = (torch.full((batch,), value, dtype=torch.int32) for value in (count, steps))
    costs, gradients = torch.empty(batch), torch.empty_like(scores)
    desc, tensor = cudnn.create("CTCLossDescriptor"), describe(cudnn, gradients)
    cudnn.cudnnSetCTCLossDescriptorEx(desc, cudnn.CUDNN_DATA_FLOAT, cudnn.CUDNN_LOSS_NORMALIZATION_SOFTMAX, 0)
    integers = (values.numpy() for values in (labels, counts, lengths))
    ours = bound(
        cudnn, "cudnnCTCLoss", handle, tensor, scores, *integers, costs, tensor, gradients, 0, desc, None, 0
    )

    def theirs(scores=scores):
        loss = torch.nn.functional.ctc_loss(scores, labels, lengths, counts, reduction="sum")
        return torch.autograd.grad(loss, scores)[0]

    assert_agree(gradients, theirs(scores.double()))
    race("CTC", ours, {PYTORCH: theirs})
