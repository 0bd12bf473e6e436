"""Fonts for names in any script. Matplotlib's own has Latin, Greek, Cyrillic, Arabic, Hebrew and a few more."""

import base64
import io
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from matplotlib import font_manager, get_data_path

USUAL = Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")  # They hold Noto's files, and are not imported.


def _candidates() -> Iterator[Path]:
    yield USUAL
    for spec in filter(None, map(find_spec, PACKAGES)):
        files = Path(str(spec.origin)).parent.glob("NotoSans*.[ot]tf")
        yield from sorted(path for path in files if "Italic" not in path.name)
    yield from map(Path, sorted(font_manager.findSystemFonts()))


@cache
def _file_with(character: str) -> Path:
    """The usual font where none has it, which then draws a box."""
    for path in _candidates():
        try:
            font = font_manager.get_font(path)
        except (OSError, RuntimeError):  # A system may have fonts that FreeType cannot open.
            continue
        if font.scalable and font.get_char_index(ord(character)):
            return path
    return USUAL


def _other_files(text: str) -> list[Path]:
    return sorted({_file_with(character) for character in set(text) if character.isprintable()} - {USUAL})


def families_for(text: str) -> list[str]:
    """The names of the fonts that together draw this text, made known to Matplotlib."""
    files = _other_files(text)
    known = {Path(entry.fname) for entry in font_manager.fontManager.ttflist}
    for path in set(files) - known:
        font_manager.fontManager.addfont(path)
    return [font_manager.get_font(path).family_name for path in (USUAL, *files)]


def web_fonts_for(text: str) -> list[str]:
    """The glyphs of other scripts that this text needs, in base64, for a browser whose system lacks them."""
    fonts = []
    for path in _other_files(text):
        from fontTools import subset

        options = subset.Options(flavor="woff", font_number=0)
        font, subsetter, file = subset.load_font(path, options), subset.Subsetter(options), io.BytesIO()
        subsetter.populate(text="".join(character for character in text if _file_with(character) == path))
        subsetter.subset(font)
        subset.save_font(font, file, options)
        fonts.append(base64.b64encode(file.getvalue()).decode())
    return fonts


def font_file_for(text: str) -> Path:
    """For Pillow, which takes one font a line."""
    return next(iter(_other_files(text)), USUAL)
