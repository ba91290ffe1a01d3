from tests.generated import files


def test_the_generated_files_are_current():
    stale = [file.name for file, text in files() if file.read_text() != text]
    assert not stale, "Run: python -m tests.generated"
