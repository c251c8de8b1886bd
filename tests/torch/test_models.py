"""Small models with random weights and their default attention follow the CPU."""

import copy

import pytest
import torch
import transformers
from torch import nn

VOCABULARY = 96
TOKENS = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}


def gpt2():
    no_dropout = {"attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
    config = transformers.GPT2Config(n_embd=64, n_layer=2, n_head=4, n_positions=64, **no_dropout, **TOKENS)
    return transformers.GPT2LMHeadModel(config)


def llama():
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(num_hidden_layers=2, **sizes, **TOKENS))


def resnet():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1], num_labels=VOCABULARY)
    return transformers.ResNetForImageClassification(config)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(VOCABULARY, 16), nn.Linear(48, VOCABULARY)
        self.lstm = nn.LSTM(16, 24, num_layers=2, batch_first=True, bidirectional=True)

    def forward(self, tokens, labels):
        logits = self.head(self.lstm(self.embed(tokens))[0])
        return (nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten()),)


def losses(model, inputs, labels, device, autocast):
    model = copy.deepcopy(model).to(device)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(6):
        with torch.autocast(device, torch.bfloat16, enabled=autocast):
            loss = model(inputs.to(device), labels=labels.to(device))[0]
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()


@pytest.fixture
def convolutions_in_fp32():
    torch.npu.conv.allow_hf32 = False
    yield
    torch.npu.conv.allow_hf32 = True


# bf16 has 8 bits.
@pytest.mark.usefixtures("convolutions_in_fp32")
@pytest.mark.parametrize(
    ("make", "autocast", "tolerance"),
    [(gpt2, False, 1e-5), (gpt2, True, 2**-7), (llama, False, 1e-5), (Recurrent, False, 1e-5), (resnet, False, 1e-5)],
)
def test_training(make, autocast, tolerance):
    model = make()
    inputs = labels = torch.randint(3, VOCABULARY, (4, 12))
    if make is resnet:
        inputs, labels = torch.randn(4, 3, 32, 32), labels[:, 0]
    expected = list(losses(model, inputs, labels, "cpu", autocast))
    assert expected[-1] < expected[0]
    assert list(losses(model, inputs, labels, "npu", autocast)) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("make", [gpt2, llama])
def test_generation_from_padded_prompts(make):
    model = make().eval()
    prompts = torch.randint(3, VOCABULARY, (2, 7))
    prompts[1, :3] = 0

    def generate(device):
        given = prompts.to(device)
        options = {"max_new_tokens": 6, "do_sample": False, "return_dict_in_generate": True, "output_logits": True}
        result = model.to(device).generate(given, attention_mask=(given != 0).long(), **options)
        return result.sequences.cpu(), torch.stack(result.logits).cpu()

    expected = generate("cpu")
    torch.testing.assert_close(generate("npu"), expected)
