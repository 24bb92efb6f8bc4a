"""Finds fonts for the letters that matplotlib's own lack, such as Chinese ones."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import matplotlib as mpl
from anyascii import anyascii
from matplotlib import font_manager


class Fonts:
    """`families` are the style's, and then as many installed ones as the texts need."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.families = [*mpl.rcParams["font.family"]]
        self.lacking = {letter for text in texts for letter in text if not letter.isascii()}
        for family in self.families:
            self.lacking -= self._among_lacking(_file(family))
        if self.lacking:
            self._add_installed()

    def drawable(self, text: str) -> str:
        """Letters that no font has are spelt in Latin ones, since boxes would all look alike."""
        return "".join(anyascii(letter) if letter in self.lacking else letter for letter in text)

    @property
    def settings(self) -> Any:
        """Matplotlib's type 42 holds only TrueType outlines. With others, it would write a faulty PDF."""
        truetype = all(_has_truetype_outlines(_file(family)) for family in self.families)
        return {"font.family": self.families} | ({} if truetype else {"pdf.fonttype": 3})

    @property
    def cautions(self) -> list[str]:
        cause = f"No installed font has {' '.join(sorted(self.lacking)[:8])}, so figures use Latin letters."
        return [f"{cause} Install one, such as Noto, and write the report again."] if self.lacking else []

    def _add_installed(self) -> None:
        """Matplotlib's own list of fonts is cached, and lacks those that were installed since."""
        files = [font_manager.findfont("DejaVu Sans"), *font_manager.findSystemFonts()]
        for file in sorted(files, key=lambda file: ("Sans" not in file, "Bold" in file, len(file), file)):
            with suppress(OSError, RuntimeError, NotImplementedError):  # Such as a font of bitmaps.
                if found := self._among_lacking(file):
                    font_manager.fontManager.addfont(file)
                    self.families.append(font_manager.get_font(file).family_name)
                    self.lacking -= found
            if not self.lacking:
                break

    def _among_lacking(self, file: str) -> set[str]:
        font = font_manager.get_font(file)
        return {letter for letter in self.lacking if font.get_char_index(ord(letter))}


def _file(family: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family]))


def _has_truetype_outlines(file: str) -> bool:
    """With PostScript outlines, as in Noto CJK, the table `maxp` has version 0.5."""
    table = font_manager.get_font(file).get_sfnt_table("maxp")
    return table is not None and table["version"] == (1, 0)
