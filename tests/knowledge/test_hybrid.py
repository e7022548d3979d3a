import datetime
import io

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from reviewapp.knowledge.hybrid import model

MEANINGS = ({"holiday", "vacation"}, {"salary", "wage"})


class Thesaurus:
    """Stands in for the model, which has to be downloaded."""

    def embed(self, text):
        words = set(text.casefold().split())
        meanings = [float(bool(words & meaning)) for meaning in MEANINGS]
        return [*meanings, float(not any(meanings))]


@pytest.fixture
def switch_on(monkeypatch):
    monkeypatch.setattr(model, "load", lambda name: Thesaurus())
    return lambda: monkeypatch.setenv(model.SETTING, "thesaurus")


def sources(passages):
    return [passage.document.source for passage in passages]


def test_embed_makes_earlier_documents_searchable_by_meaning(add, knowledge, switch_on):
    add({"a.md": "Thirty days of holiday", "b.md": "The salary is monthly"})
    switch_on()
    assert knowledge.search("vacation") == []
    call_command("embed", stdout=io.StringIO())
    assert sources(knowledge.search("vacation")) == ["a.md"]
    assert knowledge.search("parking") == []


def test_neighbours_obey_the_same_limits_as_keywords(add, knowledge, switch_on):
    switch_on()
    add({"new.md": "Date: 2026-01-01\n\nA holiday", "undated.md": "A holiday", "changed.md": "A holiday"})
    add({"changed.md": "A salary"})
    add({"other.md": "A holiday"}, collection="other")
    assert sorted(sources(knowledge.search("vacation"))) == ["new.md", "undated.md"]
    assert sources(knowledge.search("vacation", earliest=datetime.date(2025, 1, 1))) == ["new.md"]
    assert sources(knowledge.search("vacation", exclude=["new.md"])) == ["undated.md"]
    assert sources(knowledge.search("vacation", sources=["new.md"])) == ["new.md"]


def test_a_model_that_cannot_be_loaded_names_the_setting(tmp_path):
    with pytest.raises(ImproperlyConfigured, match=model.SETTING):
        model.load(str(tmp_path))


def test_a_real_model_finds_a_paraphrase(add, knowledge, monkeypatch):
    hub = pytest.importorskip("huggingface_hub", reason="the hybrid extra is not installed")
    name = "Xenova/all-MiniLM-L6-v2"
    if not isinstance(hub.try_to_load_from_cache(name, "onnx/model.onnx"), str):
        pytest.skip(f"{name} has not been downloaded")
    monkeypatch.setenv(model.SETTING, name)
    add({"a.md": "Staff get thirty days of paid holiday.", "b.md": "The servers restart every night."})
    assert sources(knowledge.search("How much vacation do employees have?")) == ["a.md"]
