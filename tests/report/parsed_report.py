"""Extracts text and tables from rendered reports."""

import io
import json
import re
from html import unescape

lazy from pypdf import PdfReader

from reportgen.report.builder import create_placeholder_images, load_report_view, render_html
from reportgen.schema.record import load_record

ACTION_VERBS = (
    *(
        "Add ",
        "Choose ",
        "Deploy ",
        "Do not ",
        "Find ",
        "Get ",
        "Label ",
        "Retire ",
        "Hire ",
        "Hold ",
        "Keep ",
        "Leave ",
        "Measure ",
    ),
    *("Move ", "Plan ", "Relax ", "Replace ", "Retrain ", "Review ", "Use "),
)
MULTIPLIER_BY_SUFFIX = {"M": 1e6, "bn": 1e9}


def normalize_whitespace(text):
    return " ".join(text.split())


def extract_text(html):
    html = re.sub(r"</?span[^>]*>", "", html)
    return normalize_whitespace(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.S)))


def parse_number(text):
    """Parse a formatted count, percentage or amount of money."""
    digits = text.rstrip("Mbn")
    multiplier = MULTIPLIER_BY_SUFFIX.get(text.removeprefix(digits), 1)
    return float(re.sub(r"[$€,%]", "", digits).replace("−", "-")) * multiplier


def edit_record(record_json, modify):
    """Return `record_json` after `modify` has changed its parsed document in place."""
    document = json.loads(record_json)
    modify(document)
    return json.dumps(document).encode()


class ParsedReport:
    """The HTML report of `record_json`, rendered in this process with placeholder images."""

    def __init__(self, record_json):
        self.record_json, self.record = record_json, load_record(record_json)
        self.view = load_report_view(record_json)
        self.html = render_html(self.view, create_placeholder_images(self.view))
        self.text = extract_text(self.html)
        self.page_one = extract_text(re.search(r"<section.*?</section>", self.html, re.S)[0])
        self.headline = extract_text(re.search(r"<h1.*?</h1>", self.html, re.S)[0])

    def get_rows(self, css_class):
        """Return the cell texts of each body row in the tables whose first class is `css_class`."""
        tables = re.findall(rf'<table class="{css_class}\b.*?</thead>(.*?)</table>', self.html, re.S)
        rows = re.findall(r"<tr.*?</tr>", "".join(tables), re.S)
        return [list(map(extract_text, re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.S))) for row in rows]

    def get_named_figures(self):
        """Return the set of texts that each data-figure name has."""
        figures = {}
        for name, text in re.findall(r'data-figure="(.*?)">(.*?)<', self.html):
            figures.setdefault(name, set()).add(text)
        return figures

    def get_highlighted_labels(self):
        """Return the first cell of each highlighted row on page one."""
        return re.findall(r'<tr class="highlighted"><td>(.*?)<', self.html.partition("</section>")[0])

    def get_option_row(self, name):
        """Return the first row of the options table whose label contains `name`."""
        return next(row for row in self.get_rows("options") if name in row[0])


class ParsedPdf:
    """The PDF of a RenderedReports, with the HTML that was rendered alongside it."""

    def __init__(self, reports):
        self.html, self.content = reports.html.decode(), reports.pdf
        self.reader = PdfReader(io.BytesIO(reports.pdf))
        self.pages = self.reader.pages

    def extract_page_text(self, page_index):
        return normalize_whitespace(self.pages[page_index].extract_text())
