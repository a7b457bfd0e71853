import pytest
from jinja2 import UndefinedError

from reportgen.report.templating import get_environment
from reportgen.report.view import Heading


@pytest.mark.parametrize("source", ["{{ absent }}", "{{ block.absent }}", "{% if block.absent %}{% endif %}"])
def test_get_environment_undefined_name_raises(source):
    with pytest.raises(UndefinedError, match="absent"):
        get_environment().from_string(source).render(block=Heading("Title"))


def test_get_environment_markup_and_control_characters_are_escaped():
    template = get_environment().from_string("{{ text }}")
    assert template.render(text="<b>\u202e") == "&lt;b&gt;[U+202E]"
