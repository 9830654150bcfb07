import pytest

from lkcat.errors import SettingError
from lkcat.model.presets import ModelSettings, preset_settings


def test_typed_text_becomes_a_value_whatever_its_case():
    changed = ModelSettings().override({"Kernel.Gamma": "2", "keep-crops": "No", "constraint": "NONE"})
    assert (changed.kernel.gamma, changed.train.keep_crops, changed.kernel.constraint) == (2.0, False, "none")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("kernel.gama", 1, "try kernel.gamma"),
        ("size", 64, "ambiguous: write crop.size or learned.size"),
        ("crop.size", 64.5, "whole number from 32 to 512"),
        ("crop.share", "nan", "crop.share must be a number"),
        ("crop.share", True, "crop.share must be a number"),
        ("mirror", "perhaps", "true or false"),
    ],
)
def test_a_wrong_setting_says_what_is_allowed(key, value, message):
    with pytest.raises(SettingError, match=message):
        ModelSettings().override({key: value})


def test_a_setting_that_would_do_nothing_is_refused():
    with pytest.raises(SettingError, match=r"needs cues\.jets=papers"):
        preset_settings("fast", {"detector": "sift"})
    assert preset_settings("classic", {"detector": "sift"}).features.detector == "sift"
