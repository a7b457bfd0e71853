import base64
import io

import pytest
from PIL import Image

from reportgen.exceptions import InputError
from reportgen.logo import load_logo, normalize_logo

SVG_TEMPLATE = '<svg xmlns="http://www.w3.org/2000/svg">{}</svg>'


def test_load_logo_misleading_suffix_takes_media_type_from_content(tmp_path):
    path = tmp_path / "logo.png"
    Image.new("RGB", (4, 4)).save(path, "JPEG")
    assert load_logo(path) == "data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode()


@pytest.mark.parametrize(
    ("file_name", "content", "expected_cause"),
    [
        ("logo.png", None, "No such file"),
        ("logo.png", "text", "not a valid PNG, JPEG or SVG"),
        ("logo.svg", "<svg", "not a valid PNG, JPEG or SVG"),
        ("logo.svg", SVG_TEMPLATE.format('<image href="other.png"/>'), "links to other files"),
    ],
)
def test_load_logo_invalid_file_raises_input_error(tmp_path, file_name, content, expected_cause):
    if content:
        (tmp_path / file_name).write_text(content)
    with pytest.raises(InputError, match=f"report.logo.*{expected_cause}"):
        load_logo(tmp_path / file_name)


def test_normalize_logo_large_cmyk_jpeg_becomes_scaled_rgba_png(tmp_path):
    Image.new("CMYK", (1800, 300)).save(tmp_path / "logo.jpg")
    uri = normalize_logo(load_logo(tmp_path / "logo.jpg"))
    image = Image.open(io.BytesIO(base64.b64decode(uri.removeprefix("data:image/png;base64,"))))
    assert (image.format, image.mode, image.size) == ("PNG", "RGBA", (900, 150))
