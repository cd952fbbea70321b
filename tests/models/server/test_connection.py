import asyncio

import pytest

from tests.models.server.asking import choose, connected, trained_folder, write
from tests.scripted import SMALL
from tutorium.errors import TutoriumError
from tutorium.models.folder import find_model
from tutorium.models.server import connection
from tutorium.models.server.address import api_root, key_for
from tutorium.models.server.chat import ChatModel
from tutorium.models.server.vllm import VllmModel

BASE = {"id": SMALL, "owned_by": "vllm", "root": SMALL, "max_model_len": 4000}


def adapter(folder, name=None):
    return {"id": name or find_model(folder).served_name, "owned_by": "vllm", "root": folder, "parent": SMALL}


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_urls_work_with_or_without_v1(fake_server, ending):
    model = connected(fake_server(context=1234).url + ending)
    assert (type(model), model.name, model.source.base, model.context) == (VllmModel, SMALL, SMALL, 1234)


def test_other_forms_of_url():
    assert api_root("localhost:8000") == "http://localhost:8000/v1"
    assert api_root("https://llm.example/v1beta/openai/") == "https://llm.example/v1beta/openai"
    for bad in ("", "ftp://llm.example", "http://llm.example:port", "http://me:secret@llm.example"):
        with pytest.raises(TutoriumError, match="URL") as raised:
            api_root(bad)
        assert "secret" not in str(raised.value)


def test_a_served_folder_is_found_with_its_manifest(fake_server, tmp_path):
    folder = trained_folder(tmp_path)
    server = fake_server(cards=[BASE, adapter(folder)])
    model = connected(server)
    assert model.source == find_model(folder) and model.source.manifest and model.context == 4000
    choose(server)
    choose(server, source=find_model(SMALL))
    assert [body["model"] for body in server.bodies] == [model.source.served_name, SMALL]


def test_each_role_gets_the_folder_that_learned_it_or_else_the_base(fake_server, tmp_path):
    tutor = trained_folder(tmp_path / "tutor")
    student = trained_folder(tmp_path / "student", b"other", role="student")

    def offered(folders, role, named=None, default="absent"):
        url = fake_server(cards=[BASE, *map(adapter, folders)]).url
        named = named and find_model(named)
        return asyncio.run(connection.offered_source(url, role, named, find_model(default))).name

    assert [offered([tutor, student], role) for role in ("tutor", "student")] == [tutor, student]
    assert offered([tutor], "student") == offered([tutor, student], "student", named=tutor) == SMALL
    assert offered([tutor, student], "student", named=tutor, default=student) == student
    assert offered([tutor], "tutor", named=SMALL) == SMALL


def test_an_adapter_under_a_name_of_the_users_own_keeps_its_prompts(fake_server, tmp_path):
    server = fake_server(cards=[BASE, adapter(trained_folder(tmp_path), "mine")])
    assert connected(server).source.folder == tmp_path
    choose(server)
    assert server.bodies[0]["model"] == "mine"


def test_a_missing_or_retrained_adapter_is_never_served_by_something_else(fake_server, tmp_path):
    stale = fake_server(cards=[BASE, adapter(trained_folder(tmp_path))])
    folder = trained_folder(tmp_path, b"retrained")
    for server in (stale, fake_server()):
        with pytest.raises(TutoriumError, match=f"tutorium serve {folder}"):
            connected(server, find_model(folder))
    with pytest.raises(TutoriumError, match="has changed"):
        connected(stale)


def test_several_models_need_a_name_and_a_wrong_one_gets_a_suggestion(fake_server):
    server = fake_server("chat", cards=[{"id": "large"}, {"id": "small", "context_length": 999}])
    with pytest.raises(TutoriumError, match="--model: large, small"):
        connected(server)
    with pytest.raises(TutoriumError, match="Did you mean 'small'"):
        connected(server, find_model("smal"))
    model = connected(server, find_model("small"))
    assert (type(model), model.context) == (ChatModel, 999)


def test_vllm_under_an_alias_is_found_by_either_name(fake_server):
    server = fake_server(cards=[BASE | {"id": "alias"}])
    for name in ("alias", SMALL):
        assert isinstance(model := connected(server, find_model(name)), VllmModel) and model.served == "alias"


def test_vllm_whose_tokenizer_is_out_of_reach_gets_chats_without_a_seed(fake_server, monkeypatch, tmp_path):
    def unloadable(name):
        raise TutoriumError("Can't load the model")

    monkeypatch.setattr(connection, "ChatTokenizer", unloadable)
    server = fake_server()
    assert write(server).text and "seed" not in server.bodies[0]
    with pytest.raises(TutoriumError, match="Can't load"):
        connected(fake_server(cards=[BASE, adapter(trained_folder(tmp_path))]))


def test_ollama_is_asked_for_its_context(fake_server):
    server = fake_server("chat", model="llama3:latest")
    server.pages["/api/ps"] = {"models": []}
    assert connected(server, find_model("llama3")).context == 4096
    server.pages["/api/ps"] = {"models": [{"name": "llama3:latest", "context_length": 2048}]}
    assert connected(server).context == 2048


def test_every_replica_is_checked_at_the_start(fake_server):
    good, dead = fake_server(), fake_server()
    dead.stop()
    with pytest.raises(TutoriumError, match=rf"{dead.port}.*tutorium serve"):
        connected([good, dead])
    with pytest.raises(TutoriumError, match="has no model"):
        connected([good, fake_server(model="other")])
    assert connected([good, fake_server(context=500)]).context == 500


def test_a_key_goes_only_to_the_server_it_was_set_for(fake_server, monkeypatch):
    locked, other = fake_server("chat", key="s3cret=="), fake_server("chat")
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "VLLM_API_KEY"):
        monkeypatch.setenv(name, "s3cret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: s3cret")
    monkeypatch.setenv("TUTORIUM_KEYS", f"{locked.url}/v1=s3cret==")
    assert write(locked).text and write(other).text
    assert "s3cret" not in str(other.headers) and "authorization" not in other.headers[-1]


def test_openais_key_is_for_its_own_origin_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "s3cret")
    assert key_for("https://api.openai.com/v1") == "s3cret"
    for url in ("http://api.openai.com", "https://api.openai.com.example", "https://api.openai.com:8443"):
        assert key_for(url) is None


def test_no_error_shows_a_key(fake_server, monkeypatch):
    server = fake_server("chat", key="right")
    with pytest.raises(TutoriumError, match=f"needs a key.*TUTORIUM_KEYS='{server.url}=KEY'"):
        write(server)
    for keys, cause in [
        (f"{server.url}=s3cret", "refused"),
        ("s3cret", "Entry 1"),
        (f"{server.url}=s3creté", "char"),
    ]:
        monkeypatch.setenv("TUTORIUM_KEYS", keys)
        with pytest.raises(TutoriumError, match=cause) as raised:
            write(server)
        assert "s3cret" not in str(raised.value)
    monkeypatch.setenv("TUTORIUM_KEYS", f"{server.url}=right")
    server.script.append("404")
    with pytest.raises(TutoriumError, match=r"Bearer \[key\]"):
        write(server)
