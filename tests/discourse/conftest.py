import pytest

from tests.discourse.lessons import SAYINGS


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny untrained BERT that knows the words of the sample lessons."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word for _, text, _ in SAYINGS for word in text.split()})
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *":tsabc[]", "sep", *words])
    folder = tmp_path_factory.mktemp("encoder")
    BertTokenizer(vocab={word: at for at, word in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=130, **sizes))
    torch.nn.init.normal_(model.get_input_embeddings().weight)  # words outweigh positions, to learn quickly
    model.save_pretrained(folder)
    return str(folder)
