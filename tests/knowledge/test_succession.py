import pytest

from reviewapp.knowledge.succession import UNNAMED


def note(**metadata):
    header = "".join(f"{key}: {value}\n" for key, value in metadata.items())
    return f"---\n{header}---\n\nSome words." if header else "Some words."


@pytest.mark.parametrize(
    "reference",
    [
        "policies/travel-0007.md",
        "../policies/travel-0007.md",
        "TRAVEL-0007.MD",
        "travel-0007",
        "Travel 7",
        "7",
        "POL-12",
        "Travel, meals and hotels",
        "[gone.md, travel-0007.md]",
        "gone.md, travel-0007.md",
        "\n  - gone.md\n  - travel-0007.md",
        "'[the rules](../policies/travel-0007.md)'",
    ],
)
@pytest.mark.parametrize("key", ["replaces", "superseded_by"])
def test_either_document_may_name_the_other_in_any_way(add, knowledge, key, reference):
    named, naming = "policies/travel-0007.md", "memos/memo.md"
    add({naming: note(**{key: reference})})
    add({named: note(id="pol-012", title="Travel, meals and hotels")})
    old, new = (named, naming) if key == "replaces" else (naming, named)
    assert new in knowledge.document(old).superseded_by
    assert knowledge.document(old).successor == new
    assert knowledge.document(new).superseded_by == ()


def test_a_bare_number_stays_within_its_series(add, knowledge):
    add(
        {
            "a.txt": "RFC: 12\nTitle: A\n\nWords.",
            "b.txt": "STD: 12\nTitle: B\n\nWords.",
            "c.txt": "STD: 13\nTitle: C\n\nWords.",
            "d.txt": "RFC: 40\nObsoletes: 12, 13\n\nWords.",
        }
    )
    assert [knowledge.document(name).superseded_by for name in ("a.txt", "b.txt", "c.txt")] == [("d.txt",), (), ()]


def test_the_successor_is_the_end_of_the_chain(add, knowledge):
    add({"a.md": note(superseded_by="b"), "b.md": note(), "c.md": note(replaces="b")})
    assert knowledge.document("a.md").superseded_by == ("b.md",)
    assert knowledge.document("a.md").successor == "c.md"


def test_documents_that_replace_each_other_have_no_successor(add, knowledge):
    add({"a.md": note(superseded_by="b"), "b.md": note(superseded_by="a")})
    assert (knowledge.document("a.md").superseded_by, knowledge.document("a.md").successor) == (("b.md",), None)


def test_an_absent_or_unnamed_successor_still_supersedes(add, knowledge):
    add({"a.md": note(superseded_by="gone.md"), "b.md": note(status="Superseded"), "c.md": note(superseded_by="None")})
    assert [knowledge.document(f"{name}.md").superseded_by for name in "abc"] == [("gone.md",), (UNNAMED,), ()]


def test_a_status_may_name_the_successor_or_withdraw(add, knowledge):
    add({"0001-use-files.md": note(status="Superseded by ADR-0002"), "0002-use-postgres.md": note(status="Withdrawn")})
    assert knowledge.document("0001-use-files.md").superseded_by == ("0002-use-postgres.md",)
    assert knowledge.document("0002-use-postgres.md").withdrawn


def test_a_shared_file_name_means_the_one_in_the_same_folder(add, knowledge):
    add({"hr/old.md": note(), "it/old.md": note(), "it/new.md": note(replaces="old.md"), "x.md": note(replaces="old")})
    assert knowledge.document("it/old.md").superseded_by == ("it/new.md",)
    assert knowledge.document("hr/old.md").superseded_by == ()


def test_nothing_supersedes_across_collections(add, knowledge):
    add({"old.md": note()})
    add({"new.md": note(replaces="old.md")}, collection="other")
    assert knowledge.document("old.md").superseded_by == ()
