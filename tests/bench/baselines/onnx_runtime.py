"""Prints the most tokens a second that ONNX Runtime embeds on one thread, at any batch size.

The arguments are a model's folder, and a file with a JSON list of texts. Tokenising is not timed,
and texts are sorted by length, so that batches need little padding.
"""

import json
import sys
import time
from pathlib import Path

import numpy
import onnxruntime
import tokenizers

MAX_TOKENS = 256
BATCH_SIZES = (1, 8, 32)


def tokens_a_second(
    session: onnxruntime.InferenceSession, texts: list[list[int]], batch_size: int
) -> float:
    started = time.perf_counter()
    for start in range(0, len(texts), batch_size):
        batch = texts[start : start + batch_size]
        ids = numpy.array([text + [0] * (len(batch[-1]) - len(text)) for text in batch])
        mask = (ids != 0).astype(numpy.int64)
        session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})
    return sum(map(len, texts)) / (time.perf_counter() - started)


def main(folder: Path, texts_file: Path) -> None:
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
    texts = json.loads(texts_file.read_text(encoding="utf-8"))
    compiled = tokenizer.compile()
    encoded = sorted((list(compiled.encode(text).ids) for text in texts), key=len)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "onnx/model_quantized.onnx", options)
    print(max(tokens_a_second(session, encoded, size) for size in BATCH_SIZES))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
