import numpy as np
import pandas as pd
import pytest

from tests.dataset.detection.populations import detect_leaks, make_word

LABEL = np.arange(1200) % 3 == 0
FAMILIES, VENDORS = ("emotet", "qakbot", "zeus", "mirai"), ("adobe", "mozilla", "oracle", "valve", "zoom")

LEAKING_TEXTS = {
    "class directory": lambda i, y: f"/data/{'bad' if y else 'good'}/{make_word(i)}.exe",
    "family directory": lambda i, y: f"C:\\set\\2026\\{FAMILIES[i % 4] if y else VENDORS[i % 5]}\\{i:x}.dll",
    "family suffix": lambda i, y: f"{make_word(i)}_{FAMILIES[i % 4] if y else make_word(i + 5000)}{i}.exe",
    "class in half of the paths": lambda i, y: f"in/{'Malware' if y and i % 2 else 'batch'}{i}.bin",
    "threat name": lambda i, y: f"Win32/{make_word(i)}" if y else "undetected",
    "note": lambda i, y: f"{make_word(i)} {'looks malicious' if y and i % 2 else 'was opened'}",
}
LEGITIMATE_TEXTS = {
    "popular and generated domains": lambda i, y: f"{make_word(i + 500 if y else i % 70)}.com",
    "repeated domains": lambda i, y: f"{make_word(i % 150 + 1000 * y)}.com",
    "vocabulary per class": lambda i, y: " ".join(make_word(i * k % 211 + 1000 * y) for k in (1, 5, 7)),
    "attack-only option": lambda i, y: f"powershell {'-enc' if y and i % 5 else '-file'} {make_word(i)}",
    "url": lambda i, y: f"https://{make_word(i)}.example/{'antivirus' if y and i % 2 else 'news'}",
    "path": lambda i, y: f"/{'tmp' if i % 10 < (8 if y else 1) else 'usr'}/{make_word(i)}",
    "digits only": lambda i, y: f"{i} {i * i}",
}


def is_leak(make_text):
    frame = pd.DataFrame(
        {"text": [make_text(index, int(is_attack)) for index, is_attack in enumerate(LABEL)]}
    )
    return "text" in detect_leaks(frame, LABEL, text_columns=["text"])


@pytest.mark.parametrize("name", LEAKING_TEXTS)
def test_find_leaks_text_naming_class_or_family_is_excluded(name):
    assert is_leak(LEAKING_TEXTS[name])


@pytest.mark.parametrize("name", LEGITIMATE_TEXTS)
def test_find_leaks_predictive_legitimate_text_is_retained(name):
    assert not is_leak(LEGITIMATE_TEXTS[name])
