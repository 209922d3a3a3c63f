"""Writes one picture in the forms that only an image library makes. It needs Pillow."""

from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 47, 31
ORIENTATION = 0x0112
# What gives the stored picture from the upright one, for each EXIF orientation but the first.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def save_turned(picture: Image.Image, orientation: int, path: Path) -> None:
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    exif.endian = "<" if orientation % 2 else ">"
    stored = picture.transpose(TURNS[orientation]) if orientation in TURNS else picture
    stored.save(path, exif=exif, quality=95, optimize=True)


def main() -> None:
    pixels = bytes(level for y in range(HEIGHT) for x in range(WIDTH) for level in (30 + 4 * x, 40 + 6 * y, 200 - 2 * x - y))
    picture = Image.frombytes("RGB", (WIDTH, HEIGHT), pixels)
    picture.save(HERE / "upright.png")
    (HERE / "turned").mkdir(exist_ok=True)
    for orientation in range(1, 9):
        save_turned(picture, orientation, HERE / f"turned/img_{orientation}.jpg")
    (HERE / "forms").mkdir(exist_ok=True)
    save_turned(picture, 6, HERE / "forms/turned.png")
    picture.convert("CMYK").save(HERE / "forms/cmyk.jpg", quality=95)
    picture.save(HERE / "forms/progressive.jpg", quality=95, progressive=True)
    picture.save(HERE / "forms/restarts.jpg", quality=95, restart_marker_blocks=1)
    picture.save(HERE / "forms/rgb.jpg", quality=95, keep_rgb=True)
    picture.save(HERE / "forms/gain_map.jpg", "MPO", quality=95, save_all=True, append_images=[picture.convert("L")])


if __name__ == "__main__":
    main()
