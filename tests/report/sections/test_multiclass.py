import pytest


def test_build_multiclass_section_matrix_has_actual_rows_and_predicted_columns(get_report):
    report = get_report("multiclass")
    names, matrix = report.record.test.classes, report.record.test.matrix
    count_rows, percent_rows = report.get_rows("grid")[:4], report.get_rows("grid")[4:]
    expected = [[name, *(str(count or "") for count in row)] for name, row in zip(names, matrix, strict=True)]
    expected_percent = 100 * matrix[1][1] / sum(matrix[1])
    assert count_rows == expected
    assert float(percent_rows[1][2].lstrip(">")) == pytest.approx(expected_percent, abs=1)
    assert "alerts a day" in report.page_one


def test_build_multiclass_section_split_matrix_sums_to_test_rows(get_report):
    report = get_report("fifty_classes")
    count_rows = report.get_rows("grid")[:100]  # Two tables of 50 rows and 25 columns.
    assert sum(int(cell or 0) for row in count_rows for cell in row[1:]) == report.record.test.rows
