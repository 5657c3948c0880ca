from registry import table


def test_the_page_of_ops_is_current():
    assert table.PAGE.read_text("utf-8") == table.page(), "run `python tests/registry/table.py`"
