"""mem0 in a process of its own: each line of input is a call, and each line of output the seconds that it took.

It runs offline, with `infer=False` and a local Qdrant. Its embedder is replaced, and that time is left out.
"""

import json
import os
import random
import sys
import time


class Embedder:
    seconds = 0.0

    def embed(self, text: str, *_: object) -> list[float]:
        start, chance = time.perf_counter(), random.Random(text)
        vector = [chance.random() - 0.5 for _ in range(384)]
        self.seconds += time.perf_counter() - start
        return vector


def main(folder: str) -> None:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
    from mem0 import Memory

    unused = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}}
    vectors = {
        "provider": "qdrant",
        "config": {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384},
    }
    config = {"vector_store": vectors, "llm": unused, "embedder": unused, "history_db_path": f"{folder}/history.db"}
    memory = Memory.from_config(config)
    memory.embedding_model = embedder = Embedder()
    for line in sys.stdin:
        verb, text = json.loads(line)
        embedder.seconds, start = 0.0, time.perf_counter()
        if verb == "add":
            assert memory.add(text, user_id="one", infer=False)["results"]
        else:
            assert memory.search(text, filters={"user_id": "one"}, top_k=5, threshold=0)["results"]
        print(time.perf_counter() - start - embedder.seconds, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
