"""Makes the pictures in docs/images from the bundled configs: python docs/make_images.py"""

import tempfile
from pathlib import Path

from PIL import Image

import gdrun

IMAGES = Path(__file__).parent / "images"

# The picture -> the command, its config or configs, and the figure that shows the lesson.
PICTURES = {
    "compare.png": (gdrun.compare, ["bgd", "sgd", "mbgd"], "loss.png"),
    "race.gif": (gdrun.compare, "rosenbrock", "path.gif"),
    "bgd.png": (gdrun.run, "bgd", "path.png"),
    "sgd.png": (gdrun.run, "sgd", "path.png"),
    "mbgd.png": (gdrun.compare, ["bgd", "sgd", "mbgd"], "path.png"),
    "momentum.png": (gdrun.compare, ["bgd", "momentum", "nesterov", "adam"], "loss.png"),
    "line.png": (gdrun.compare, "line", "path.png"),
    "bowl.png": (gdrun.run, "bowl", "surface.png"),
    "ellipse.png": (gdrun.run, "ellipse", "path.png"),
    "doubling.png": (gdrun.run, "doubling", "path.png"),
    "hill.png": (gdrun.run, "hill", "surface.png"),
    "saddle.png": (gdrun.compare, "saddle", "path.png"),
    "valleys.png": (gdrun.run, "valleys", "path.png"),
    "diverge.png": (gdrun.run, "diverge", "surface.png"),
    "rosenbrock.png": (gdrun.compare, "rosenbrock", "path.png"),
    "logistic.png": (gdrun.run, "logistic", "data.png"),
    "curve.png": (gdrun.run, "curve", "fit.png"),
    "scaling.png": (gdrun.compare, "scaling", "parameters.png"),
    "curvature.png": (gdrun.compare, "curvature", "path.png"),
    "conjugate.png": (gdrun.compare, "conjugate", "path.png"),
    "spectrum.png": (gdrun.run, "spectrum", "fit.png"),
    "beale.png": (gdrun.compare, "beale", "path.png"),
    "himmelblau.png": (gdrun.compare, "himmelblau", "path.png"),
}


def shrink(figure: Path, picture: Path) -> None:
    """A smaller picture with a palette keeps the repository light."""
    with Image.open(figure) as image:
        small = image.convert("RGB").resize((image.width * 2 // 3, image.height * 2 // 3), Image.LANCZOS)
    small.quantize(256, kmeans=1, dither=Image.Dither.NONE).save(picture, optimize=True)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    for name, (command, config, figure) in PICTURES.items():
        with tempfile.TemporaryDirectory() as scratch:
            result = command(config)
            folder = result.save(scratch)
            if figure == "path.gif":
                result.plot(animate=True)
                (IMAGES / name).write_bytes((folder / figure).read_bytes())
            else:
                shrink(folder / figure, IMAGES / name)
        print(f"{name}: {(IMAGES / name).stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
