import datetime
import io

import pytest
from django.core.management import CommandError, call_command

from reviewapp.audit.models import Event
from reviewapp.knowledge.actions.remove import remove_documents
from reviewapp.knowledge.models import Collection, Document, Passage, Posting, Term, Version


def test_the_command_names_documents_by_their_path_below_the_folder(knowledge, tmp_path):
    (tmp_path / "docs/hr").mkdir(parents=True)
    (tmp_path / "docs/hr/leave.md").write_text("---\ntitle: Leave\ndate: 2025-03-01\n---\nThirty days.")
    (tmp_path / "docs/logo.png").write_bytes(b"\x89PNG")
    (tmp_path / "docs/.hidden.md").write_text("Hidden.")
    (tmp_path / "single.txt").write_text("Alone.")
    out, err = io.StringIO(), io.StringIO()
    call_command("ingest", tmp_path / "docs", tmp_path / "single.txt", stdout=out, stderr=err)
    assert sorted(Document.objects.values_list("source", flat=True)) == ["hr/leave.md", "single.txt"]
    assert knowledge.document("hr/leave.md").date == datetime.date(2025, 3, 1)
    assert "2 added" in out.getvalue()
    assert "logo.png: Skipped" in err.getvalue()


def test_a_bad_file_is_named_and_the_rest_still_load(knowledge, tmp_path):
    (tmp_path / "a.pdf").write_text("not a PDF")
    (tmp_path / "b.md").write_text("Fine.")
    err = io.StringIO()
    with pytest.raises(SystemExit, match="1"):
        call_command("ingest", tmp_path, stdout=io.StringIO(), stderr=err)
    assert "a.pdf: It is corrupt" in err.getvalue()
    assert knowledge.document("b.md")


def test_a_missing_path_is_named(db, tmp_path):
    with pytest.raises(CommandError, match=r"no file or folder at .*nowhere"):
        call_command("ingest", tmp_path / "nowhere")


def test_ingesting_again_updates_what_changed_and_keeps_what_was_cited(add, knowledge):
    add({"a.md": "The limit is ten apples.", "b.md": "Pears."})
    [cited] = knowledge.search("apples")
    assert str(add({"a.md": "The limit is twelve plums.", "b.md": "Pears."})) == "1 updated, 1 unchanged"
    assert knowledge.search("apples") == []
    assert [passage.text for passage in knowledge.search("limit")] == ["The limit is twelve plums."]
    assert Passage.objects.get(key=cited.id).text == "The limit is ten apples."
    assert list(Event.objects.filter(subject="a.md").order_by("id").values_list("verb", flat=True)) == [
        "document.added",
        "document.updated",
    ]

    add({"a.md": "The limit is ten apples."})
    assert knowledge.search("apples") == [cited]
    assert Version.objects.count() == 3


def test_removal_empties_the_index_and_ingesting_brings_a_document_back(add, knowledge):
    add({"a.md": "Apples and more apples.\n\n# Next\n\nPears."})
    document = Document.objects.get()
    for expected in (1, 0):
        assert remove_documents(actor=None, collection=document.collection, ids=[document.pk]) == expected
    assert knowledge.document("a.md") is None
    assert not Posting.objects.exists()
    assert not Term.objects.exclude(passage_count=0).exists()
    assert Collection.objects.values_list("passage_count", "word_count").get() == (0, 0)
    assert str(add({"a.md": "Apples and more apples.\n\n# Next\n\nPears."})) == "1 added"
    assert knowledge.search("pears")


def test_a_table_follows_its_rows_however_they_are_sorted(add, knowledge):
    add({"faq.csv": "title,text\nLeave,Thirty days\nPay,Monthly\nDesks,Shared\n"})
    outcome = add({"faq.csv": "title,text\nPay,Weekly\nLeave,Thirty days\n"})
    assert str(outcome) == "1 updated, 1 unchanged, 1 removed"
    assert knowledge.document("faq.csv#desks") is None


def test_a_row_that_cannot_be_read_removes_nothing(add, knowledge):
    add({"faq.csv": "title,text\nLeave,Thirty days\nPay,Monthly\n"})
    outcome = add({"faq.csv": "title,text\nLeave,Thirty days\nPay,Monthly, in arrears\n"})
    assert "Line 3: It has 3 values" in outcome.problems[0].cause
    assert knowledge.document("faq.csv#pay")


def test_an_ambiguous_date_is_named_and_the_document_is_undated(add, knowledge):
    [warning] = add({"a.md": "Date: 01/02/2024\n\nWords."}).warnings
    assert "“01/02/2024” is ambiguous: it could be 2 January 2024 or 1 February 2024" in str(warning)
    assert knowledge.document("a.md").date is None
