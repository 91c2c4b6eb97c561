"""Renders some lines and prints, as JSON, what the unmodified rapidocr-paddle package reads from them.

With --paddle it runs on Paddle itself, which is how recorded.json was made (Paddle 2.6.2).
"""

import json
import sys

from PIL import Image, ImageDraw, ImageFont

LINES = ["Invoice 2048: paid in full", "The quick brown fox jumps over the lazy dog", "Total 1,217.44 EUR"]


def rendered(lines, size, upside_down=False):
    image = Image.new("RGB", (26 * size, 3 * size * len(lines)), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((size, size * (1 + 2.5 * row)), line, "black", ImageFont.load_default(size))
    return image.rotate(180) if upside_down else image


if __name__ == "__main__":
    if "--paddle" not in sys.argv:
        import newir

        newir.alias_paddle()
    from rapidocr_paddle import RapidOCR

    reader, images = RapidOCR(), [rendered(LINES, 32), rendered(LINES[:2], 21), rendered(LINES[1:], 40, True)]
    print(json.dumps([[[text, round(float(score), 3)] for _, text, score in reader(x)[0]] for x in images], indent=1))
