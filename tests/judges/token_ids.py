"""The tokenizers' own libraries: they train small tokenizers, and say which ids a text has."""

import io
import os
import sys

sys.path.append(os.environ["BITPRESS_LANGUAGE"])
import sentencepiece
import tokenizers


def train_sentencepiece(text, options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text.splitlines()), model_writer=model, num_threads=1, **options
    )
    return model.getvalue()


def encode(tokenizer, texts, special=False):
    """`tokenizer` is the text of a tokenizer.json, or the bytes of a SentencePiece model."""
    if isinstance(tokenizer, str):
        loaded = tokenizers.Tokenizer.from_str(tokenizer)
        return [list(loaded.encode(text, add_special_tokens=special).ids) for text in texts]
    loaded = sentencepiece.SentencePieceProcessor(model_proto=tokenizer)
    return [loaded.encode(text, add_bos=special, add_eos=special) for text in texts]


def encode_pairs(tokenizer, pairs, length):
    """The ids, segment ids and masks of all the pairs, each cut or padded to `length`."""
    loaded = tokenizers.Tokenizer.from_str(tokenizer)
    loaded.enable_truncation(length)
    loaded.enable_padding(length=length)
    encoded = [loaded.encode(*pair) for pair in pairs]
    fields = ("ids", "type_ids", "attention_mask")
    return [[value for own in encoded for value in getattr(own, field)] for field in fields]


def decode(tokenizer, ids):
    if isinstance(tokenizer, str):
        return tokenizers.Tokenizer.from_str(tokenizer).decode(ids)
    return sentencepiece.SentencePieceProcessor(model_proto=tokenizer).decode(ids)
