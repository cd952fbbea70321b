"""What the tests of servers ask, and of whom."""

import asyncio
import json

from tests.scripted import SMALL
from tutorium.codebook import default_codebook
from tutorium.models.folder import MANIFEST, Manifest
from tutorium.models.model import Chat, Sampling, Stream
from tutorium.models.server.connection import connect

BOOK = default_codebook()
CHAT = Chat("You tutor a group.", "Ann: Shall we just go with Ben's plan?\nCy: Fine by me.\n" * 8, "Verdict:")
ACT = {"wait": {}, "speak": {}}
VERDICT = {stage.word: {"none": {}} | {issue.word: ACT for issue in stage.issues} for stage in BOOK.stages}
CO_REGULATION = {code.word: {} for code in BOOK.co_regulation}
CODES = {code.word: CO_REGULATION for code in BOOK.self_regulation}
GREEDY = Sampling()


def using(servers, job, source=None, timeout=30, retries=3):
    """What `await job(model)` gives, on a model connected to these servers or URLs."""
    urls = [
        getattr(server, "url", server) for server in (servers if isinstance(servers, list) else [servers])
    ]

    async def run():
        model = await connect(source, urls, timeout=timeout, retries=retries)
        try:
            return await job(model)
        finally:
            await model.close()

    return asyncio.run(run())


def connected(servers, source=None):
    return using(servers, lambda model: asyncio.sleep(0, model), source)


def choose(servers, menu=VERDICT, sampling=GREEDY, chat=CHAT, **options):
    return using(servers, lambda model: model.choose(chat, menu, sampling, Stream()), **options)


def write(servers, sampling=GREEDY, chat=CHAT, **options):
    return using(servers, lambda model: model.write(chat, sampling, Stream()), **options)


def words(choices):
    return [choice.option for choice in choices]


def trained_folder(folder, weights=b"weights", base=SMALL, role="tutor", **lora):
    """As much of one as is read without loading it."""
    folder.mkdir(exist_ok=True)
    (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": base, "r": 16} | lora))
    (folder / "adapter_model.safetensors").write_bytes(weights)
    manifest = Manifest(base=base, roles=[role], window=2048, codebook_in_prompt=False)
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    return str(folder)
