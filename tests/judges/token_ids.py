"""The tokenizers' own libraries: they train small tokenizers, and say which ids a text has."""

import io
import os
import sys

sys.path.append(os.environ["BITPRESS_LANGUAGE"])
import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2 as proto


def train_sentencepiece(text, options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text.splitlines()), model_writer=model, num_threads=1, **options
    )
    return model.getvalue()


def as_converted(tokenizer: bytes) -> bytes:
    """A BPE model in the form that litert-torch gives one that it converts from Hugging Face."""
    pieces = proto.ModelProto.FromString(tokenizer).pieces
    kind = proto.ModelProto.SentencePiece
    model = proto.ModelProto(trainer_spec={"model_type": proto.TrainerSpec.BPE})
    plain = dict.fromkeys(
        ["add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"], False
    )
    model.normalizer_spec.CopyFrom(proto.NormalizerSpec(**plain))
    model.denormalizer_spec.CopyFrom(model.normalizer_spec)
    # A letter may be missing on its own, as a character of several bytes is.
    kept = [p for p in pieces if p.type in {kind.NORMAL, kind.UNKNOWN} and p.piece != "k"]
    for rank, piece in enumerate(kept):
        model.pieces.add(piece=piece.piece.replace("▁", " "), score=-rank, type=piece.type)
    return model.SerializeToString()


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
