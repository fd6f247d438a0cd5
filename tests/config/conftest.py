import pytest

import gdrun


@pytest.fixture
def write(folder):
    """Write c.yaml: a small problem on line 1, unless `data` is false, and then `text`."""

    def write(text="", data=True):
        problem = "data: {x: [1, 2, 3, 4], y: [2, 4, 7, 8]}\n" * data
        (folder / "c.yaml").write_text(problem + text, encoding="utf-8")
        return "c.yaml"

    return write


@pytest.fixture
def refusal():
    """The message with which `gdrun.check` refuses a config and its --set options."""

    def refusal(config, *overrides, **settings):
        with pytest.raises(gdrun.InputError) as raised:
            gdrun.check(config, overrides=overrides, **settings)
        return str(raised.value)

    return refusal
